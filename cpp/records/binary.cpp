// The binary format 3/f, of hmmpress's .h3m files. Records of 3/a to 3/e are only checked and measured.
#include <algorithm>
#include <cstring>

#include "records/record.hpp"

namespace hmmtail {
namespace {

constexpr std::array<std::uint32_t, 6> magics{0xe8ededb6, 0xe8ededb7, 0xe8ededb8, 0xe8ededb9, 0xe8ededb0, 0xe8ededba};

// Which optional fields a record has.
enum Flag {
  description = 1 << 1,
  reference = 1 << 2,
  structure = 1 << 3,
  statistics = 1 << 7,
  map = 1 << 8,
  accession = 1 << 9,
  first_cutoff = 1 << 10,
  accessibility = 1 << 13,
  composition = 1 << 14,
  consensus = 1 << 16,
  mask = 1 << 17,
};

// Past the end of the bytes, every field is empty or zero.
struct Fields {
  std::string_view rest;
  bool cut_short = false, damaged = false;

  std::string_view take(std::size_t size) {
    cut_short |= size > rest.size();
    const std::string_view field = rest.substr(0, cut_short ? 0 : size);
    rest.remove_prefix(field.size());
    return field;
  }

  template <class T>
  T number() {
    T value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // HMMER copies such a field up to its first zero, and then takes the copy to be as long.
  std::string_view terminated(std::size_t size) {
    const std::string_view field = take(size);
    damaged |= !field.empty() && field.find('\0') != size - 1;
    return field;
  }

  std::string_view text() {
    const std::int32_t size = number<std::int32_t>();
    damaged |= size < 0 || size > 1 << 24;
    const std::string_view field = terminated(damaged ? 0 : size);
    return field.substr(0, field.find('\0'));
  }
};

std::vector<float> floats_of(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

}  // namespace

FirstRecord read_binary_record(std::string_view bytes) {
  const FirstRecord unreadable{std::string_view::npos, nullptr};
  auto record = std::make_shared<ProfileRecord>();
  Fields fields{bytes};
  const auto [magic, flags, nodes, molecule] = fields.number<std::array<std::uint32_t, 4>>();
  if (fields.cut_short) return {};
  const char version = 'a' + (std::find(magics.begin(), magics.end(), magic) - magics.begin());
  if (version > 'f' || nodes < 1 || nodes > ProfileRecord::most_nodes || molecule < 1 || molecule > 3) {
    return unreadable;
  }
  record->nodes = nodes, record->molecule = molecule;
  const std::size_t row = record->symbols() * sizeof(float);
  const std::string_view matches = fields.take(nodes * row);
  fields.take((nodes + 1) * row);  // the inserts' emissions, which scores take to be the background
  const std::string_view moves = fields.take((nodes + 1) * ProfileRecord::transitions * sizeof(float));

  record->name = fields.text();
  if (flags & accession) record->accession = fields.text();
  if (flags & description) record->description = fields.text();
  std::string unused;
  for (const auto& [flag, line] : {std::pair{reference, &record->reference},
                                   {mask, &record->mask},
                                   {consensus, &record->consensus},
                                   {structure, &record->structure},
                                   {accessibility, &unused}}) {
    const std::string_view padded = fields.terminated(flags & flag ? nodes + 2 : 0);
    if (!padded.empty()) *line = padded.substr(1, nodes);
  }
  record->read_commands(fields.text());
  fields.take(8);  // the number of sequences: plain and effective
  if (version >= 'c') record->max_length = std::max(fields.number<std::int32_t>(), 0);
  fields.text(), fields.take(flags & map ? 4 * (nodes + 1) : 0);  // the date, and the columns
  record->checksum = fields.number<std::uint32_t>();
  using Six = std::array<float, 6>;
  if (version == 'a') fields.take(3 * sizeof(float));
  const Six stated = version == 'a' ? Six{} : fields.number<Six>(), cutoffs = fields.number<Six>();
  if (flags & statistics) record->statistics = stated;
  for (int i = 0; i < 6; ++i) record->cutoffs[i] = flags & first_cutoff << i / 2 ? cutoffs[i] : NAN;
  const std::string_view mean = fields.take(flags & composition ? row : 0);
  if (fields.damaged || (!fields.cut_short && record->name.empty())) return unreadable;
  if (fields.cut_short) return {};
  const std::size_t size = bytes.size() - fields.rest.size();
  if (version < 'f') return {size, nullptr};

  record->matches = floats_of(matches), record->moves = floats_of(moves);
  if (!mean.empty()) record->composition = floats_of(mean);
  record->source = bytes.substr(0, size);
  return {size, record};
}

}  // namespace hmmtail
