#pragma once

#include <span>
#include <vector>

#include "server/bounds/value_slopes/envelope.h"

namespace qbound {

// Bounds max_a upper(s, a), a maximum of minima. It covers the actions with pieces, each under one
// pyramid, and keeps cutting the highest piece with the pyramid that is lowest at its peak. The
// highest piece is a sound bound after any number of cuts.
class ActionCover {
 public:
  // All three must outlive this. No bound exceeds `cap`.
  ActionCover(const Envelope& envelope, const Samples& samples, double cap);

  // Starts at `state` with the actions of `limits`. Known good pyramids save searches,
  // each of which visits at most `effort` leaves.
  void Start(const Point& state, const Box& limits, std::span<const Link> hints,
             int effort = PyramidTree::kFullEffort);

  // Cuts until the envelope comes within `tolerance` of the highest piece, or the effort is spent.
  void Refine(double tolerance);

  // The highest piece's bound, and where that is reached.
  double highest() const { return pieces_.front().bound; }
  Point peak() const { return Peak(pieces_.front()); }

  // Sets the highest piece aside, so that Refine finds the next peak. False if it was the last.
  bool Next();

  // One link for each pyramid in use. True if they cover all actions without the cap.
  bool Links(std::vector<Link>& links);

 private:
  using ActionBox = std::array<Interval, kMaxActionAxes>;

  // A pyramid, as it stands over the actions of this state.
  struct Slice {
    int sample;
    double state_distance;
    double height;
    std::array<double, kMaxActionAxes> apex;
  };

  struct Piece {
    ActionBox box;
    int slice = PyramidTree::kNone;  // none: under the cap
    double bound = 0;

    bool operator<(const Piece& other) const { return bound < other.bound; }
  };

  static int ExtendedAxes(const Piece& piece) {
    return static_cast<int>(
        std::ranges::count_if(piece.box, [](Interval span) { return span.width() > 0; }));
  }

  int AddSlice(int sample);
  double Farthest(int action, double apex, Interval span) const;
  double Reach(const Slice& slice, const ActionBox& box) const;
  Point Peak(const Piece& piece) const;
  int Cutter(const Point& peak, double& ceiling, bool thorough);
  void Divide(const Piece& piece, const Point& peak, const Slice& cutter);
  void Push(const ActionBox& box);

  const Envelope& envelope_;
  const Samples& samples_;
  const Space& space_;
  double cap_;
  // Of the action axes, at hand for the inner loops.
  int actions_;
  std::array<double, kMaxActionAxes> weights_{};
  bool wraps_ = false;
  Point state_{};
  int effort_ = 0;
  int cuts_left_ = 0;
  std::vector<Slice> slices_;
  std::vector<double> lengths_;  // of the slices' links
  std::vector<Piece> pieces_;    // a heap
};

}  // namespace qbound
