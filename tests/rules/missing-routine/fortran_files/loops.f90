module loops
  use physics
contains
  real function twice(v)
    twice = 2*v
  end function

  subroutine unannounced(n, a)
    real :: a(n)
    !$acc parallel loop
    do i = 1, n
      a(i) = weight(1) + twice(a(i)) + sqrt(a(i))
      a(i) = energy(a(i)) ! expect: warning missing-routine energy
      a(i) = outer(a(i)) ! expect: warning missing-routine outer
    end do
  end subroutine

  subroutine announced(n, a)
    real :: a(n)
    real, external :: outer
    !$acc routine(outer) seq
    !$acc parallel loop
    do i = 1, nint(energy(3.0))
      a(i) = outer(a(i))
    end do
  end subroutine
end module
