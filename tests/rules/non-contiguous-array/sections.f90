subroutine sections(a, b, n, m, k)
  integer :: n, m, k
  real :: a(n, m), b(n)
  !$acc enter data copyin(a(k, :)) ! expect: warning non-contiguous-array a
  !$acc enter data copyin(b(1:n:2)) ! expect: warning non-contiguous-array b
end subroutine

subroutine fine(a, n, m, k)
  integer :: n, m, k
  real :: a(n, m)
  !$acc update self(a(k, :))
  !$acc data copy(a(:, 2:k))
  !$acc end data
  !$acc data copy(a(1:k, 1:m))
  !$acc end data
end subroutine
