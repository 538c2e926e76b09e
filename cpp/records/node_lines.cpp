#include "records/node_lines.hpp"

#include <algorithm>
#include <cstdint>

namespace hmmtail {
namespace {

// These two have no branches, so that a loop over a line becomes vector code.
std::uint8_t is_space(std::uint8_t c) { return (c == ' ') | (std::uint8_t(c - '\t') <= '\r' - '\t'); }
std::uint8_t is_of_scores(std::uint8_t c) {
  return is_space(c) | (std::uint8_t(c - '0') <= 9) | (c == '.') | (c == '*') | (c == '-');
}

bool has_only_scores(std::string_view text) {
  std::uint8_t all = 1;
  for (const char c : text) all &= is_of_scores(c);
  return all;
}

// A match line has a label, then the scores, and then annotation. HMMER2 may label any line with one character.
bool is_match_line(std::string_view line, int symbols, bool hmmer2) {
  const auto label_end = std::find_if(line.begin(), line.end(), is_space);
  const std::string_view label = line.substr(0, label_end - line.begin());
  if (!has_only_scores(label) && label != "COMPO") {
    return hmmer2 && label.size() == 1 && has_only_scores(line.substr(1));
  }
  const auto other = std::find_if_not(label_end, line.end(), is_of_scores);
  int words = 0;  // that end before `other`
  for (auto c = label_end; c + 1 < other; ++c) words += is_space(c[0]) < is_space(c[1]);
  return other == line.end() || words >= symbols;
}

}  // namespace

NodeLines check_node_lines(std::string_view body, int symbols, bool hmmer2) {
  NodeLines lines{};
  for (std::size_t start = 0, end; start < body.size(); start = end + 1) {
    end = std::min(body.find('\n', start), body.size());
    while (start < end && is_space(body[start])) ++start;
    const std::string_view line = body.substr(start, end - start);
    if (line.empty() || line[0] == '#' || ++lines.count <= 2 || line.substr(0, 2) == "//" || !lines.wrong.empty())
      continue;
    if (!has_only_scores(line) && !is_match_line(line, symbols, hmmer2)) lines.wrong = line;
  }
  return lines;
}

}  // namespace hmmtail
