module layout
  type descriptor
    logical :: grouped
    integer :: points
  end type
  type(descriptor) :: grid
contains
  subroutine scale(a)
    real :: a(:)
    if (grid%grouped) then
      a = 2 * a
    else
      !$acc kernels present(a)
      a = 2 * a
      !$acc end kernels
    end if
  end subroutine
end module

program main
  use layout
  real, allocatable :: buffer(:), work(:)
  call describe(grid)
  allocate(buffer(100), work(100))
  buffer = 1
  if (grid%grouped) then
    call transform(work, grid)
    call scale(buffer)
  end if
end program
