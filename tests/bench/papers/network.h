#pragma once

#include <Eigen/Core>
#include <random>
#include <utility>

namespace qbound::papers {

// The network of the thesis's chapter 4: one hidden layer of 16 sigmoids, weights that start with
// variance 1, and signals divided by their expected size (4-3-1).
template <int kInputs, int kOutputs>
class Network {
 public:
  using Input = Eigen::Vector<double, kInputs>;
  using Output = Eigen::Vector<double, kOutputs>;

  Network(Input input_size, Output output_size, std::mt19937_64& random)
      : input_size_(std::move(input_size)), output_size_(std::move(output_size)) {
    std::normal_distribution normal;
    for (double& weight : first_.reshaped()) weight = normal(random);
    for (double& weight : second_.reshaped()) weight = normal(random);
  }

  // The other calls work at the last input given here.
  Output operator()(const Input& input) {
    input_.template head<kInputs>() = input.cwiseQuotient(input_size_);
    // (1 - exp(-z)) / (1 + exp(-z))  (4-1-2)
    hidden_.template head<kHidden>() = 2 / (1 + (-first_ * input_).array().exp()) - 1;
    return (second_ * hidden_).cwiseProduct(output_size_);
  }

  // The gradient of weights · output by the input.
  Input Gradient(const Output& weights) const {
    return (first_.transpose() * Backward(weights.cwiseProduct(output_size_)))
        .template head<kInputs>()
        .cwiseQuotient(input_size_);
  }

  // One step up the gradient of weights · output.
  void Climb(const Output& weights, double rate) {
    const Output step = rate * weights.cwiseProduct(output_size_);
    first_.noalias() += Backward(step) * input_.transpose();
    second_.noalias() += step * hidden_.transpose();
  }

  // One step down the gradient of half the squared error, in normalised units (4-2).
  void Fit(const Input& input, const Output& target, double rate) {
    Climb((target - (*this)(input)).cwiseQuotient(output_size_.cwiseAbs2()), rate);
  }

 private:
  static constexpr int kHidden = 16;

  Eigen::Vector<double, kHidden> Backward(const Output& step) const {
    return (second_.transpose() * step).template head<kHidden>().array() * 0.5 *
           (1 - hidden_.template head<kHidden>().array().square());
  }

  Input input_size_;
  Output output_size_;
  Eigen::Matrix<double, kHidden, kInputs + 1> first_;
  Eigen::Matrix<double, kOutputs, kHidden + 1> second_;
  // Each ends in a 1, for the bias.
  Eigen::Vector<double, kInputs + 1> input_ = Eigen::Vector<double, kInputs + 1>::Ones();
  Eigen::Vector<double, kHidden + 1> hidden_ = Eigen::Vector<double, kHidden + 1>::Ones();
};

}  // namespace qbound::papers
