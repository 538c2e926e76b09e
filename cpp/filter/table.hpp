// Builds the tables of filter.hpp, straight from a profile's probabilities.
#pragma once

#include "core/buffer.hpp"
#include "filter/filter.hpp"
#include "plan7/configure.hpp"

namespace hmmtail {

class FilterTable {
 public:
  // For vectors of so many bytes.
  FilterTable(const ProfileRecord& record, const Residues& residues, int width);

  int pieces() const { return pieces_; }
  FilterPiece piece(int i) const { return {stripes_, bytes_.data() + i * piece_bytes_}; }

 private:
  int pieces_, piece_nodes_, stripes_;
  std::size_t piece_bytes_;
  Buffer<std::int8_t> bytes_;
};

}  // namespace hmmtail
