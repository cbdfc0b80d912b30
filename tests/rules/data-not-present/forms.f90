subroutine after_exit(n)
  integer :: n, i
  real, allocatable :: a(:)
  allocate(a(n))
  !$acc enter data create(a)
  !$acc exit data delete(a)
  !$acc parallel loop default(present)
  do i = 1, n
    a(i) = 0 ! expect: error data-not-present a
  end do
end subroutine

subroutine fine(a, use_gpu)
  type point
    real :: x
  end type
  real :: a(:), work(1000)
  logical :: use_gpu, on_device = .false.
  integer :: extents(2), i
  type(point) :: origin
  extents = size(a)
  origin%x = 0
  !$acc parallel loop default(present)
  do i = 1, extents(1)
    a(i) = origin%x + extents(2)
  end do
  !$acc update self(work) if(on_device)
  !$acc update self(work) if_present
  !$acc enter data create(work) if(use_gpu)
  if (use_gpu) then
    !$acc update device(work)
    !$acc exit data delete(work)
  end if
end subroutine
