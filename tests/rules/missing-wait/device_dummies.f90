module sums
contains
  subroutine add_up(a, total)
    real, device :: a(:), total(:)
    !$acc kernels
    total(1) = sum(a)
    !$acc end kernels
  end subroutine

  subroutine mean(a, b, total)
    real :: a(:), b(:), total(:)
    !$acc kernels present(a, b) async(1)
    a = 1
    b = 2
    !$acc end kernels
    !$acc host_data use_device(a, total)
    call add_up(a, total) ! expect: warning missing-wait a
    !$acc end host_data
    !$acc wait(1)
    !$acc host_data use_device(b, total)
    call add_up(b, total)
    !$acc end host_data
  end subroutine
end module
