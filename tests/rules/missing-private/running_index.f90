subroutine gather(a, b, n)
  real :: a(8, n), b(n), kept(8)
  !$acc parallel loop private(m)
  do i = 1, n
    m = 0
    do k = 1, 8
      if (a(k, i) > 0) then
        m = m + 1
        kept(m) = a(k, i) ! expect: warning missing-private kept
      end if
    end do
    b(i) = sum(kept(1:m))
  end do
end subroutine

subroutine in_batches(a, b, n)
  real :: a(8, n), b(n), work(8)
  do ibatch = 1, (n + 4095) / 4096
    !$acc parallel loop private(k,)
    do i = (ibatch - 1) * 4096 + 1, min(ibatch * 4096, n)
      do k = 1, 8
        work(k) = a(k, i) ! expect: error missing-private work
      end do
      b(i) = work(1) + work(8)
    end do
  end do
end subroutine
