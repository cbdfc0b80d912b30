      SUBROUTINE CARDS(N, U, F)
      INTEGER N, I
      REAL U(N), F(N), SCRATCH(2)
C$ACC PARALLEL LOOP GANG VECTOR COPYIN(U(1:N)) COPYOUT(F(1:N))
C$ACC& PRIVATE(SCRATCH)
      DO I = 1, N
         SCRATCH(1) = U(I)
         F(I) = SCRATCH(1)
      END DO
!$acc parallel loop                                                     CARD0090
!$acc+  copyin(U) copyout(F) private(SCRATCH)                           CARD0100
      DO I = 1, N
         SCRATCH(1) = U(I)
         F(I) = SCRATCH(1)
      END DO
      END
