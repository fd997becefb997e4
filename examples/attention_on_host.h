// Causal attention and its gradients in plain loops, to check the kernels against.
#pragma once

#include <cuda_fp16.h>

#include <cmath>
#include <vector>

// The arrays are [heads, length, D]. `i` numbers the queries of all heads, and `j` the keys.
template <int D>
struct HostAttention {
  struct Gradients {
    std::vector<float> dq, dk, dv;
  };

  HostAttention(const std::vector<__half>& queries, const std::vector<__half>& keys, const std::vector<__half>& values,
                int length)
      : length(length), q(widen(queries)), k(widen(keys)), v(widen(values)), out(q.size()), log_totals(q.size() / D) {
    for (int i = 0; i < rows(); ++i) {
      float total = 0;
      for (int j = first_key(i); j <= i; ++j) total += std::exp(score(i, j));
      log_totals[i] = std::log(total);
      for (int j = first_key(i); j <= i; ++j) add(&out[i * D], weight(i, j), &v[j * D]);
    }
  }

  Gradients gradients(const std::vector<__half>& out_gradient) const {
    const std::vector<float> dout = widen(out_gradient), zeros(q.size());
    Gradients result{.dq = zeros, .dk = zeros, .dv = zeros};
    for (int i = 0; i < rows(); ++i) {
      const float delta = dot(&dout[i * D], &out[i * D]);
      for (int j = first_key(i); j <= i; ++j) {
        const float p = weight(i, j), ds = p * (dot(&dout[i * D], &v[j * D]) - delta) / std::sqrt(float(D));
        add(&result.dq[i * D], ds, &k[j * D]);
        add(&result.dk[j * D], ds, &q[i * D]);
        add(&result.dv[j * D], p, &dout[i * D]);
      }
    }
    return result;
  }

  int length;
  std::vector<float> q, k, v, out;
  std::vector<float> log_totals;  // the logarithm of each softmax's denominator

 private:
  int rows() const { return int(q.size() / D); }
  int first_key(int i) const { return i - i % length; }
  float score(int i, int j) const { return dot(&q[i * D], &k[j * D]) / std::sqrt(float(D)); }
  float weight(int i, int j) const { return std::exp(score(i, j) - log_totals[i]); }

  static std::vector<float> widen(const std::vector<__half>& values) { return {values.begin(), values.end()}; }

  static float dot(const float* a, const float* b) {
    float sum = 0;
    for (int d = 0; d < D; ++d) sum += a[d] * b[d];
    return sum;
  }

  static void add(float* sum, float factor, const float* row) {
    for (int d = 0; d < D; ++d) sum[d] += factor * row[d];
  }
};
