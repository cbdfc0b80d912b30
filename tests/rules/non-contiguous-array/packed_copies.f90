module workers
contains
  subroutine explicit(a, n)
    real :: a(n, n)
    !$acc kernels present(a)
    a = 0
    !$acc end kernels
  end subroutine

  subroutine packed(a)
    real, contiguous :: a(:, :)
    !$acc kernels default(present)
    a = 0
    !$acc end kernels
  end subroutine

  subroutine maps_itself(a, n)
    real :: a(n, n)
    !$acc kernels copyout(a)
    a = 0
    !$acc end kernels
  end subroutine

  subroutine interiors(n)
    real :: p(0:n + 1, 0:n + 1), q(0:n + 1, 0:n + 1), r(0:n + 1, 0:n + 1)
    !$acc data create(p, q, r)
    call explicit(p(1:n, 1:n), n) ! expect: error non-contiguous-array p
    call packed(q(1:n, :)) ! expect: error non-contiguous-array q
    call packed(r(:, 1:n))
    call maps_itself(r(1:n, 1:n), n)
    !$acc end data
  end subroutine
end module
