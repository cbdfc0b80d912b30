program main
  type block
    real, allocatable :: values(:)
  end type
  type(block) :: blocks(4)
  integer :: b, i
  do b = 1, 4
    allocate(blocks(b)%values(100))
  end do
  !$acc enter data copyin(blocks)
  do b = 1, 4
    !$acc enter data create(blocks(b)%values)
  end do
  !$acc parallel loop collapse(2) present(blocks)
  do b = 1, 4
    do i = 1, 100
      blocks(b)%values(i) = 0
    end do
  end do
end program
