#pragma once
class Buffer {
public:
    ~Buffer();
    void stage(int n);
    void adopt(float *memory);
    float *on_card(int n);
private:
    float *card, *staging;
};
