! The Makefile makes the heap managed, so an array that nothing maps is still on the device.
module grid
  real, allocatable :: x(:)
contains
  subroutine shift(hook)
    external :: hook
    call hook()
    !$acc kernels present(x)
    x = x + 1
    !$acc end kernels
  end subroutine

  subroutine prepare()
    allocate(x(9), source=1.0)
  end subroutine
end module

program main
  use grid
  call shift(prepare)
end program
