! flags: --select shared-write,missing-private,loop-carried-dependence
subroutine correct(n, parts, a, b, x, pairs, counts, kept)
  integer :: n, parts, i, j, k, used, slot, first, last
  integer :: pairs(2, parts, n), counts(n), kept(n)
  real :: a(n, n), b(6*n), x(n)
  ! The parity of `j` keeps the iterations apart.
  !$acc parallel loop collapse(2)
  do i = 1, n
    do j = 1, 2
      if (btest(j, 0)) then
        b(i) = a(i, j)
      else
        x(i) = a(i, j)
      end if
    end do
  end do
  ! The stride leaves room for `parts`, whatever that is.
  !$acc parallel loop collapse(3)
  do i = 1, n
    do k = 1, parts
      do j = 1, 3
        b(6*(i - 1) + 3*(k - 1) + j) = a(i, j)
      end do
    end do
  end do
  ! One block of a longer shift.
  !$acc parallel loop
  do i = first, last
    x(i) = x(i + 10)
  end do
  !$acc parallel loop gang private(used)
  do j = 1, n
    used = 0
    !$acc loop vector private(j)
    do i = 1, n
      !$acc atomic capture
      used = used + 1
      slot = used
      !$acc end atomic
      a(slot, j) = x(i)
    end do
  end do
  ! Each iteration owns the pairs that it lists.
  !$acc parallel loop
  do i = 1, n
    do k = 1, counts(i)
      x(pairs(1, k, i)) = x(pairs(1, k, i)) + b(k)
      x(pairs(2, k, i)) = x(pairs(2, k, i)) - b(k)
    end do
  end do
end subroutine
