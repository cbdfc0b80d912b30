block
  real :: total
  !$acc update self(level)
  total = sum(level)
end block
