program history
  type field
    real, allocatable :: v(:)
  end type
  type(field) :: now, before
  integer :: i
  allocate(now%v(9), before%v(9), source=1.0)
  !$acc enter data copyin(now, before)
  !$acc enter data copyin(now%v, before%v)
  before = now
  !$acc parallel loop default(present)
  do i = 1, 9
    now%v(i) = now%v(i) - before%v(i) ! expect: warning stale-device-data before%v
  end do
end program
