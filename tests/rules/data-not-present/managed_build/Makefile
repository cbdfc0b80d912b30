FFLAGS = -acc -gpu=mem:managed
