#include "buffer.h"
Buffer::~Buffer() {
    delete[] staging;
    staging = nullptr;
}
