#include "buffer.h"
float first(Buffer &buffer) {
    cudaDeviceSynchronize();
    return buffer.on_card(9)[0]; // expect: warning device-pointer-on-host
}
