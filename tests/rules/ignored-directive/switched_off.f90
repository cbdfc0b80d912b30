subroutine clear(a, n)
  real :: a(n)
  !$acc kernels
  !#acc loop independent
  do i = 1, n
    a(i) = a(i)/2
  end do
  !#acc loop independent
  do i = 1, n
    a(i) = a(i)/2
  end do
  !#acc loop independent
  do i = 1, n
    a(i) = a(i)/2
  end do
  !#acc loop independent
  do i = 1, n
    a(i) = a(i)/2
  end do
  !$acc end kernels
end subroutine
