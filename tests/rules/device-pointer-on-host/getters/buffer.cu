#include "buffer.h"
void Buffer::adopt(float *memory) { card = memory; }
float *Buffer::on_card(int n) {
    if (!card) cudaMalloc(&card, n * sizeof(float));
    return card;
}
void Buffer::stage(int n) {
    cudaMallocHost(&staging, n * sizeof(float)); // expect: warning device-pointer-on-host
}
