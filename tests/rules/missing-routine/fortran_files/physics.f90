module physics
  real :: gravity, drag
  real, parameter :: half = 0.5
  !$acc declare create(drag)
contains
  real function weight(m)
    !$acc routine seq
    weight = m*gravity*drag*half ! expect: warning missing-routine gravity
  end function

  real function energy(v)
    energy = v*v
  end function
end module

real function outer(v)
  !$acc routine seq
  outer = v
end function
