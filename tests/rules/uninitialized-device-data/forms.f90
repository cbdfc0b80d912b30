subroutine private_start(a, n)
  integer :: n, i
  real :: a(n), offset
  offset = 1
  !$acc parallel loop private(offset) copy(a)
  do i = 1, n
    a(i) = a(i) + offset ! expect: error uninitialized-device-data offset
  end do
end subroutine

subroutine border_never_set(n)
  integer :: n, i
  real :: a(n)
  a = 0
  !$acc parallel loop copyout(a)
  do i = 2, n - 1
    a(i) = i
  end do
  print *, sum(a) ! expect: warning uninitialized-device-data a
end subroutine

subroutine fine(a, n)
  integer :: n, i, j
  real :: a(n, n), running(n)
  !$acc serial create(running)
  running(1) = 0
  do i = 2, n
    running(i) = running(i - 1) + 1
  end do
  !$acc end serial
  !$acc parallel loop gang copyout(a)
  do j = 1, n
    !$acc loop vector private(i, j)
    do i = 1, n
      a(i, j) = j
    end do
  end do
end subroutine
