constexpr int kFolder = 1;
