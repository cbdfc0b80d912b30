! No path links these procedures, but nothing in the project sends what the host has set.
module gas
  real :: ratio, viscosity
  real, allocatable :: table(:)
  !$acc declare create(ratio, viscosity)
contains
  subroutine configure(n)
    integer :: n
    ratio = 1.4
    viscosity = 1.8e-5
    !$acc update device(viscosity)
    allocate(table(n))
    !$acc enter data copyin(table)
    table = 2.0 ! expect: warning stale-device-data table
  end subroutine

  subroutine heat(e, n)
    integer :: n, i
    real :: e(n)
    !$acc parallel loop present(e, table)
    do i = 1, n
      e(i) = e(i) * ratio + viscosity * table(i) ! expect: warning stale-device-data ratio
    end do
  end subroutine
end module
