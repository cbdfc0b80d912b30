subroutine step(a, n)
  real :: a(n)
#ifdef AMD
  !$acc parallel loop vector_length(64) &
#endif
#ifdef NVIDIA
  !$acc parallel loop vector_length(128) &
#endif
  !$acc copy(a)
  do i = 1, n
    a(i) = 0
  end do
end subroutine
