subroutine clauses(n, u, f, total)
  implicit none
  integer, intent(in) :: n
  real, intent(in) :: u(n)
  real, intent(out) :: f(n), total
  real :: left(2), right(2), kept(2)
  integer :: i
  !$acc parallel loop copyin(u) copyout(f) private(left, right)  ! private(left) is only in this comment
  do i = 1, n
    left(1) = u(i)
    right(1) = 2 * u(i)
    f(i) = left(1) + right(1)
  end do
  !$acc parallel loop firstprivate(n) &
  !$acc&   private(kept, left) & ! scratch
  !$acc&   copyin(u) copyout(f)
  do i = 1, n
    left(1) = u(i)
    kept(1) = u(i)
    f(i) = left(1) + kept(1)
  end do
  !$acc parallel loop gang vector copyin(u(1:n)) copyout(f(1:n)) num_gangs(1024) vector_length(128) firstprivate(n) if(n > 100000) &
  !$acc private(left)
  do i = 1, n
    left(1) = u(i)
    f(i) = left(1)
  end do
  total = 0
  !$ACC PARALLEL LOOP COPYIN(u) COPY(total) REDUCTION(+:total)
  DO i = 1, n
    total = total + u(i)
  END DO
end subroutine
