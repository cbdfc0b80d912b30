program main
  integer :: spins, s, i
  real :: weight(2), a(100)
  read *, spins
  weight = 1
  a = 0
  !$acc parallel loop copy(a) copyin(weight)
  do i = 1, 100
    do s = 1, spins
      a(i) = a(i) + weight(s) ! expect: note index-out-of-bounds weight
    end do
  end do
end program
