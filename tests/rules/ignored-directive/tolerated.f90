subroutine tolerated(n, a)
  integer :: n, i
  real :: a(n)
  ! acc is short for accelerator
  !$acc enterdata pcopyin(a), async(1)
  !!$acc update self(a)
  !$ACC PARALLEL LOOP GANG &
  ! a comment between continuation lines
  !$ACC& PRESENT(a) WAIT(1)
  do i = 1, n
    a(i) = 0
  end do
  !$acc end parallel
  !$acc exit data copyout(a)
end subroutine
