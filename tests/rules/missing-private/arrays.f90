module work
  implicit none
  type cell
    real :: flux(4), mass
  end type
  real :: buffer(8)
  !$acc declare create(buffer)
contains
  subroutine fill(x, w)
    !$acc routine seq
    real, intent(in) :: x
    real, intent(out) :: w(4)
    integer :: k
    do k = 1, 4
      w(k) = k*x
    end do
  end subroutine

  real function smooth(x)
    !$acc routine seq
    real, intent(in) :: x
    buffer(1) = x
    buffer(2) = 2*x
    smooth = buffer(1)*buffer(2)
  end function

  subroutine plain(n, m, a, c)
    integer :: n, m, i, j, k, found
    real :: a(n, m), t(4), u(m), v(4), list(m)
    type(cell) :: c
    !$acc parallel loop
    do i = 1, n
      t = a(i, 1) ! expect: error missing-private t
      u(1:m) = a(i, :) ! expect: error missing-private u
      call fill(a(i, 2), v) ! expect: error missing-private v
      c%flux(1) = a(i, 3) ! expect: error missing-private c%flux
      a(i, 1) = sum(t) + sum(u) + v(2) + c%flux(1)*c%mass
    end do
    !$acc parallel loop
    do i = 1, n
      a(i, 1) = smooth(a(i, 2)) ! expect: error missing-private buffer
    end do
    !$acc parallel loop
    do i = 1, n
      found = 0
      do j = 1, m
        if (a(i, j) > 0) then
          found = found + 1
          list(found) = a(i, j) ! expect: warning missing-private list
        end if
      end do
      do k = 1, found
        a(i, k) = list(k)
      end do
    end do
  end subroutine

  subroutine levels(n, m, a)
    integer :: n, m, i, j
    real :: a(n, m), t(2), row(n), slab(n, 2)
    !$acc parallel private(t)
    !$acc loop gang vector
    do i = 1, n
      t(1) = a(i, 1) ! expect: error missing-private t
      a(i, 2) = t(1)
    end do
    !$acc end parallel
    !$acc parallel loop gang
    do j = 1, m
      !$acc loop vector
      do i = 1, n
        row(i) = a(i, j) ! expect: error missing-private row
      end do
      !$acc loop vector
      do i = 2, n
        a(i, j) = row(i - 1)
      end do
    end do
    !$acc parallel loop collapse(2)
    do j = 1, m
      do i = 1, n
        slab(i, 1) = a(i, j) ! expect: error missing-private slab
        a(i, j) = slab(i, 1)**2
      end do
    end do
    !$acc kernels loop independent
    do i = 1, n
      t(2) = a(i, 1) ! expect: error missing-private t
      a(i, 2) = t(2)
    end do
  end subroutine

  subroutine orphaned(n, a)
    !$acc routine vector
    integer :: n, i
    real :: a(n), t(2)
    !$acc loop vector
    do i = 1, n
      t(:) = a(i) ! expect: error missing-private t
      a(i) = t(1)*t(2)
    end do
  end subroutine
end module
