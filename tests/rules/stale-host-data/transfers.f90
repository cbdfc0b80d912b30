subroutine wrong_direction(a, n)
  integer :: n, i
  real :: a(n)
  !$acc parallel loop present(a)
  do i = 1, n
    a(i) = i
  end do
  !$acc update device(a)
  print *, a ! expect: warning stale-host-data a
end subroutine

subroutine send(a, b, n, comm)
  use mpi
  integer :: n, comm, i, status
  real :: a(n), b(n)
  !$acc parallel loop present(a, b)
  do i = 1, n
    a(i) = i
    b(i) = i
  end do
  !$acc host_data use_device(b)
  call MPI_Send(b, n, MPI_REAL, 1, 0, comm, status)
  !$acc end host_data
  call MPI_Send(a, n, MPI_REAL, 1, 0, comm, status) ! expect: error stale-host-data a
end subroutine
