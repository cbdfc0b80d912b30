subroutine scale(n, a)
  integer :: n, i
  real :: a(n)
  !$acc data copyin(a)
  !$acc region ! expect: note legacy-directive region
  !$acc do ! expect: note legacy-directive do
  do i = 1, n
    a(i) = 2*a(i)
  end do
  !$acc end region ! expect: note legacy-directive
  !$acc updateout(a) ! expect: note legacy-directive updateout
  !$acc end data
end subroutine
