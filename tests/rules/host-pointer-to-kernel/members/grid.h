struct Grid {
    double *spacing, *spacing_on_device;
    int n;
    void allocate();
    void clear();
};
