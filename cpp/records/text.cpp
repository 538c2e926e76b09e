// The text formats 3/b to 3/f.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <tuple>

#include "records/record.hpp"

namespace hmmtail {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// Once something is not as expected, `tidy` is false and what is read means nothing.
class Parser {
 public:
  Parser(std::string_view text, ProfileRecord& record) : rest_(text), record_(record) {}

  bool tidy = true;
  std::size_t left() const { return rest_.size(); }

  // As far as the first node.
  void read_header() {
    const std::string_view first = next_line();
    tidy = first.size() >= 8 && first.substr(0, 7) == "HMMER3/" && first[7] >= 'b' && first[7] <= 'f';
    version_ = tidy ? first[7] : 0;
    while (tidy && (next_line(), read_tag(word()))) continue;
    const auto missing =
        std::count_if(record_.statistics.begin(), record_.statistics.end(), [](float x) { return x != x; });
    tidy &= !record_.name.empty() && record_.molecule && record_.nodes > 0 && missing % 6 == 0;
    tidy &= std::size_t(record_.nodes) <= ProfileRecord::most_nodes;
    if (!tidy) return;
    next_line();  // the names of the transitions
    if (rest_.substr(0, 8) == "  COMPO ") {
      record_.composition.resize(record_.symbols());
      next_line(), word(), read_last_probabilities(record_.composition.data(), record_.symbols());
    }
    read_inserts_and_moves();
  }

  void read_node(int k) {
    next_line();
    tidy &= number(word()) == k;
    const int symbols = record_.symbols();
    record_.matches.resize(record_.matches.size() + symbols);
    read_probabilities(&record_.matches[record_.matches.size() - symbols], symbols);
    word();  // its column
    if (version_ >= 'e') read_mark(has_consensus_, record_.consensus);
    read_mark(has_reference_, record_.reference);
    if (version_ >= 'f') read_mark(has_mask_, record_.mask);
    read_mark(has_structure_, record_.structure);
    read_inserts_and_moves();
  }

  void read_end() { tidy &= next_line() == "//" && rest_.empty(); }

 private:
  std::string_view next_line() {
    const std::size_t end = rest_.find('\n');
    tidy &= end != npos;
    line_ = rest_.substr(0, end);
    rest_.remove_prefix(end == npos ? rest_.size() : end + 1);
    return line_;
  }

  void skip_spaces() {
    while (!line_.empty() && line_[0] == ' ') line_.remove_prefix(1);
  }

  std::string_view word() {
    skip_spaces();
    std::size_t size = 0;
    while (size < line_.size() && line_[size] > ' ' && line_[size] <= '~') ++size;
    tidy &= size > 0 && line_[0] != '#' && (size == line_.size() || line_[size] == ' ');
    const std::string_view found = line_.substr(0, size);
    line_.remove_prefix(size);
    return found;
  }

  // A decimal of at most 15 digits is a quotient of two exact doubles, so it is rounded as strtod rounds it.
  double number(std::string_view text) {
    const bool negative = !text.empty() && text[0] == '-';
    double digits = 0, scale = 0;
    for (const char c : text.substr(negative)) {
      if (c == '.' && scale == 0) {
        scale = 1;
      } else {
        tidy &= c >= '0' && c <= '9';
        digits = 10 * digits + (c - '0'), scale *= 10;
      }
    }
    tidy &= text.size() <= 15 && text.find_first_not_of("-.") != npos;
    return (negative ? -digits : digits) / std::max(scale, 1.0);
  }

  int count() {
    const double value = number(word());
    tidy &= value >= 1 && value < 1e9 && value == int(value);
    return tidy ? int(value) : 0;
  }

  int which(std::string_view given, std::initializer_list<std::string_view> choices) {
    const auto found = std::find(choices.begin(), choices.end(), given);
    tidy &= found != choices.end();
    return tidy ? found - choices.begin() : 0;
  }

  bool yes() { return which(word(), {"no", "yes"}); }

  // False at the line that starts the nodes.
  bool read_tag(std::string_view tag) {
    tidy &= std::all_of(line_.begin(), line_.end(), [](char c) { return c >= ' ' && c <= '~'; });
    skip_spaces();
    tidy &= !line_.empty();
    if (!tidy || tag == "HMM") return false;
    if (tag == "NAME") record_.name = word();
    if (tag == "ACC") record_.accession = word();
    if (tag == "DESC") record_.description = line_.substr(0, line_.find_last_not_of(' ') + 1);
    if (tag == "LENG") tidy &= record_.nodes == 0, record_.nodes = count();
    if (tag == "MAXL" && version_ >= 'c') record_.max_length = count();
    if (tag == "ALPH") tidy &= !record_.molecule, record_.molecule = 1 + which(word(), {"RNA", "DNA", "amino"});
    if (tag == "RF") has_reference_ = yes();
    if (tag == "MM") has_mask_ = yes();
    if (tag == "CONS") has_consensus_ = yes();
    if (tag == "CS") has_structure_ = yes();
    if (tag == "MAP") yes();
    if (tag == "COM") record_.read_commands(line_), word(), word();
    if (tag == "NSEQ") count();
    if (tag == "EFFN") tidy &= number(word()) > 0;
    if (tag == "CKSUM") record_.checksum = std::uint32_t(std::int64_t(std::clamp(number(word()), -1e15, 1e15)));
    if (tag == "STATS") {
      which(word(), {"LOCAL"});
      float* const pair = &record_.statistics[2 * which(word(), {"MSV", "VITERBI", "FORWARD"})];
      pair[0] = number(word()), pair[1] = number(word());
    }
    if (tag == "GA" || tag == "TC" || tag == "NC") {
      const auto score = [&] {
        const std::string_view text = word();
        return number(text.substr(0, text.find(';')));
      };
      float* const pair = &record_.cutoffs[2 * which(tag, {"GA", "TC", "NC"})];
      tidy &= record_.molecule != ProfileRecord::none;
      pair[0] = score(), pair[1] = record_.molecule == ProfileRecord::amino ? score() : pair[0];
    }
    return true;
  }

  void read_mark(bool wanted, std::string& marks) {
    const std::string_view mark = word();
    if (wanted && tidy) marks += mark[0];
  }

  // The usual number, " d.ddddd" after a space, in eight bytes at once. Negative for any other.
  double usual_number() {
    if (line_.size() < 9 || line_[0] != ' ' || (line_.size() > 9 && line_[9] != ' ')) return -1;
    std::uint64_t bytes;
    std::memcpy(&bytes, line_.data() + 1, 8);
    std::uint64_t digits = bytes ^ 0x30303030302e3020;
    if (((digits + 0x76767676767f767f) | digits) & 0x8080808080808080) return -1;
    line_.remove_prefix(9);
    digits = (digits & ~std::uint64_t(0xffffff)) | (digits & 0xff00) << 8;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    return std::uint32_t(digits * 10000 + (digits >> 32)) / 1e5;
  }

  void read_probabilities(float* values, int count) {
    for (int i = 0; i < count; ++i) {
      double nats = usual_number();
      if (nats < 0) {
        const std::string_view text = word();
        nats = text == "*" ? HUGE_VAL : number(text);
      }
      values[i] = float(-nats);
    }
    for (int i = 0; i < count; ++i) values[i] = std::exp(values[i]);
  }

  void read_last_probabilities(float* values, int count) {
    read_probabilities(values, count);
    skip_spaces();
    tidy &= line_.empty();
  }

  // Insert emissions are only checked, and most are those of the node before.
  void read_inserts_and_moves() {
    float unused[20];
    if (next_line() != inserts_ || line_.empty()) inserts_ = line_, read_last_probabilities(unused, record_.symbols());
    next_line();
    record_.moves.resize(record_.moves.size() + ProfileRecord::transitions);
    read_last_probabilities(&record_.moves[record_.moves.size() - ProfileRecord::transitions],
                            ProfileRecord::transitions);
  }

  std::string_view rest_, line_, inserts_;
  ProfileRecord& record_;
  char version_ = 0;
  bool has_consensus_ = false, has_reference_ = false, has_mask_ = false, has_structure_ = false;
};

std::size_t record_size(std::string_view bytes) {
  for (std::size_t at = 0; (at = bytes.find("//", at)) != npos; at += 2) {
    const std::size_t before = at == 0 ? npos : bytes.find_last_not_of(" \t", at - 1);
    if (before != npos && bytes[before] != '\n' && bytes[before] != '\r') continue;
    return bytes.find_first_of("\r\n", at) + 1;
  }
  return 0;
}

bool same(const std::array<float, 6>& a, const std::array<float, 6>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](float x, float y) { return x == y || (x != x && y != y); });
}

std::string read_at(int descriptor, std::int64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor, bytes.data(), size, offset), 0));
  return bytes;
}

}  // namespace

FirstRecord read_text_record(std::string_view bytes) {
  bytes = bytes.substr(0, record_size(bytes));
  auto record = std::make_shared<ProfileRecord>();
  Parser parser(bytes, *record);
  parser.read_header();
  if (!parser.tidy || std::size_t(record->nodes) > bytes.size() / 30) return {bytes.size(), nullptr};
  record->matches.reserve(std::size_t(record->nodes) * record->symbols());
  record->moves.reserve(std::size_t(record->nodes + 1) * ProfileRecord::transitions);
  for (int k = 1; k <= record->nodes && parser.tidy; ++k) parser.read_node(k);
  parser.read_end();
  if (!parser.tidy) return {bytes.size(), nullptr};
  record->source = bytes;
  return {bytes.size(), record};
}

std::int64_t skip_same_record(int descriptor, std::int64_t offset, const ProfileRecord& pressed) {
  const std::string start = read_at(descriptor, offset, 4096);  // twice Pfam's header and a node
  ProfileRecord text;
  Parser parser(start, text);
  parser.read_header();
  if (!parser.tidy) return -1;
  const std::size_t nodes_start = start.size() - parser.left();
  parser.read_node(1);
  const auto header = [](const ProfileRecord& of) {
    return std::tie(of.name, of.accession, of.description, of.molecule, of.nodes, of.max_length, of.checksum);
  };
  if (!parser.tidy || header(text) != header(pressed) || !same(text.statistics, pressed.statistics) ||
      !same(text.cutoffs, pressed.cutoffs) ||
      !std::equal(text.matches.begin(), text.matches.end(), pressed.matches.begin())) {
    return -1;
  }
  // HMMER gives every node as many characters.
  const std::int64_t end = offset + nodes_start + (start.size() - parser.left() - nodes_start) * text.nodes;
  return read_at(descriptor, end - 1, 4) == "\n//\n" ? end + 3 : -1;
}

}  // namespace hmmtail
