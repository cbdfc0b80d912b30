__constant__ double step;
__constant__ double limit;

void upload(double value) {
    hipMemcpyToSymbol(step, &value, sizeof value);
    vendorSetSymbol(limit, value);
}

struct Field {
    float *values;
    bool on_device;
    void create(int n) {
        on_device = true;
        cudaMalloc(&values, n * sizeof(float));
        if (!on_device) values[0] = 0;
    }
};

void create_all(Field *fields, int count) {
    for (int k = 0; k < count; k++) fields[k].create(100);
}
