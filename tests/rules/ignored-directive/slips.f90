subroutine slips(n, a, b)
  integer :: n, i
  real :: a(n), b(n), t(2)
  !$acc data copy(a)
  !$acc      create(b) ! expect: error ignored-directive create
  !$acc paralel loop ! expect: error ignored-directive
  do i = 1, n
    a(i) = 0
  end do
  !$acc parallel loop gnag ! expect: error ignored-directive gnag
  do i = 1, n
    a(i) = 0
  end do
  !$acc kernels private(t) ! expect: warning ignored-directive private
  !$acc loop ! expect: error ignored-directive loop
  a = 0
  !$acc end kernels
  ! expect+1: warning ignored-directive
  !acc update self(a)
  !$acc end data
  !$acc end host_data ! expect: error ignored-directive
end subroutine
