// Checks the node lines of a HMMER text file, whose own parser reads any word as the number 0.
#pragma once

#include <string_view>

namespace hmmtail {

struct NodeLines {
  std::size_t count;       // without blank lines and comments
  std::string_view wrong;  // the first line with something else where a score belongs, if any
};

// `body` runs from the line that starts with HMM to the one with //. The first two lines and the last hold no scores.
NodeLines check_node_lines(std::string_view body, int symbols, bool hmmer2);

}  // namespace hmmtail
