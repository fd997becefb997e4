#pragma once

constexpr int kOffset = 1000;
