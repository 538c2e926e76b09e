// Profiles as HMMER's files hold them. These readers take only what HMMER 3 itself writes, and give the very floats
// that it would read. Anything else is left to the careful reader in Python, which also words the refusals.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hmmtail {

struct ProfileRecord {
  enum Molecule { none, rna, dna, amino };  // as Easel numbers them
  enum Transition { mm, mi, md, im, ii, dm, dd, transitions };
  static constexpr int most_nodes = 100'000;

  std::string source;  // the whole record, text or binary
  std::string name, accession, description;
  std::string saved_mode;                             // such as "glocal unihit", or empty
  std::string consensus, structure, reference, mask;  // each empty, or a character for each node
  int molecule = none, nodes = 0, max_length = 0;
  std::uint32_t checksum = 0;
  // NaN where the file has none:
  std::array<float, 6> statistics{NAN, NAN, NAN, NAN, NAN, NAN};  // location and slope for MSV, Viterbi and Forward
  std::array<float, 6> cutoffs{NAN, NAN, NAN, NAN, NAN, NAN};     // for a target and a domain, of GA, TC and NC

  std::vector<float> composition;  // of each symbol, or empty
  std::vector<float> matches;      // nodes x symbols
  std::vector<float> moves;        // (nodes + 1) x transitions, from the begin state on

  // HMMER has no field for a mode, but keeps any line among the commands that made a profile, also when pressing it.
  void read_commands(std::string_view lines) {
    constexpr std::string_view mark = "hmmtail mode: ";
    if (const std::size_t at = lines.find(mark); at != lines.npos) {
      lines.remove_prefix(at + mark.size());
      saved_mode = lines.substr(0, lines.find_first_not_of("abcdefghijklmnopqrstuvwxyz "));
    }
  }

  int symbols() const { return molecule == amino ? 20 : 4; }
  const float* move(int node) const { return &moves[std::size_t(node) * transitions]; }
};

// The first probabilities that are no distribution, if `what` is not null. Nodes count from 1.
struct RecordFault {
  const char* what;
  int node;
};

RecordFault find_fault(const ProfileRecord& record);

// The first record of some bytes. Its size is 0 if they end before it does.
struct FirstRecord {
  std::size_t size;
  std::shared_ptr<ProfileRecord> record;  // null if it is not as HMMER writes it
};

// A text record ends with a line that starts with //, and with that line's end.
FirstRecord read_text_record(std::string_view bytes);

// If it is damaged, the size is npos: nothing says where the next one starts.
FirstRecord read_binary_record(std::string_view bytes);

// Whether the text record at this offset of a file has the header, the length and the first node of a pressed one. If
// so, the offset of the next; otherwise -1. It reads only those lines.
std::int64_t skip_same_record(int descriptor, std::int64_t offset, const ProfileRecord& pressed);

}  // namespace hmmtail
