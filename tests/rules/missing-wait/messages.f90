subroutine leaves_early(a, n, peer)
  use mpi
  integer :: n, peer, request, error
  real :: a(n), halo(n)
  !$acc data copyin(halo) ! expect: warning missing-wait halo
  !$acc host_data use_device(halo)
  call MPI_Isend(halo, n, MPI_REAL, peer, 0, MPI_COMM_WORLD, request, error)
  !$acc end host_data
  !$acc end data
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
end subroutine

subroutine waits_first(n, peer)
  use mpi
  integer :: n, peer, request, error
  real :: halo(n)
  !$acc data copyin(halo)
  !$acc host_data use_device(halo)
  call MPI_Isend(halo, n, MPI_REAL, peer, 0, MPI_COMM_WORLD, request, error)
  !$acc end host_data
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  !$acc end data
end subroutine
