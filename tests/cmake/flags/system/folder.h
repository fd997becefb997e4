constexpr int kFolder = 2;
