! The solver lies deeper than a run of the host code goes, so its summary must speak for it.
#define LAYER(outer, inner) subroutine outer(m); class(model) :: m; call inner(m); end subroutine
module models
  type model
    real, allocatable :: u(:), v(:), w(:), x(:)
    logical :: on_device
  contains
    procedure :: step
  end type
contains
  LAYER(step, step1)
  LAYER(step1, step2)
  LAYER(step2, step3)
  LAYER(step3, step4)
  LAYER(step4, step5)
  LAYER(step5, step6)
  LAYER(step6, solve)

  subroutine solve(m)
    class(model) :: m
    associate (u => m%u)
      !$acc kernels present(u, m%v, m%w)
      u = u + 1
      m%v = 2
      m%w = 3
      !$acc end kernels
    end associate
    if (m%on_device) then
      !$acc kernels present(m%x)
      m%x = 4
      !$acc end kernels
    end if
  end subroutine

  subroutine show(a, fetch)
    real :: a(:)
    logical, optional :: fetch
    logical :: fetches
    fetches = .false.
    if (present(fetch)) fetches = fetch
    !$acc update self(a) if (fetches)
    print *, a
  end subroutine

  subroutine dump(a)
    real :: a(:)
    print *, a
  end subroutine
end module

program main
  use models
  type(model) :: m
  integer :: it
  read *, m%on_device
  allocate(m%u(9), m%v(9), m%w(9), m%x(9), source=0.0)
  !$acc enter data copyin(m%u, m%v, m%w, m%x)
  do it = 1, 100
    call m%step()
    if (mod(it, 10) == 0) then
      !$acc update self(m%w)
      call dump(m%w)
    end if
    if (mod(it, 7) == 0) call dump(m%u) ! expect: warning stale-host-data m%u
    if (mod(it, 20) == 0) call dump(m%w)
    call show(m%v, fetch=.true.)
    if (.not. m%on_device) call dump(m%x)
  end do
end program
