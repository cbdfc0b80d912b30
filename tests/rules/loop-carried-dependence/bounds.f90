subroutine clear(m, sizes)
  integer :: sizes(m, m)
  !$acc parallel loop collapse(2)
  do j = 1, m
    do i = 1, sizes(1, 1)
      sizes(i, j) = i + j
    end do
  end do
end subroutine
