module correct
  implicit none
contains
  subroutine scale(w, m)
    !$acc routine seq
    integer :: m, k
    real :: w(m), t(2)
    do k = 1, m
      t(1) = w(k)
      w(k) = t(1)**2
    end do
  end subroutine

  subroutine loops(n, m, a, coef)
    integer :: n, m, i, j
    real :: a(n, m), coef(2), t(2), row(n), s
    !$acc parallel loop gang private(row)
    do j = 1, m
      !$acc loop vector private(t)
      do i = 1, n
        t = a(i, j)
        s = t(1) + t(2)
        row(i) = s
      end do
      !$acc loop vector
      do i = 1, n
        a(i, j) = row(n + 1 - i)
      end do
    end do
    !$acc parallel loop
    do j = 1, m
      call scale(a(:, j), n)
      call scale(a(1, j), n)
    end do
    !$acc parallel private(t)
    !$acc loop gang
    do j = 1, m
      t(1) = a(1, j)
      a(2, j) = t(1)
    end do
    !$acc end parallel
    !$acc parallel loop gang vector private(t)
    do j = 1, m
      !$acc loop
      do i = 1, n
        t(1) = a(i, j)
        a(i, j) = t(1)**2
      end do
    end do
    ! The compiler keeps these in order.
    !$acc kernels loop gang vector
    do i = 1, n
      t(1) = a(i, 1)
      a(i, 2) = t(1)
    end do
    !$acc serial loop
    do i = 1, n
      t(1) = a(i, 1)
      a(i, 2) = t(1)
    end do
    ! Every iteration stores the same.
    !$acc parallel loop
    do i = 1, n
      t(1) = coef(1)
      t(2) = 2*coef(2)
      a(i, 1) = t(1)*a(i, 1) + t(2)
    end do
    !$acc parallel loop
    do i = 1, n
      block
        real :: own(2)
        own = a(i, 1)
        a(i, 2) = sum(own)
      end block
    end do
  end subroutine
end module
