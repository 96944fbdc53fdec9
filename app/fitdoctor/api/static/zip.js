// A folder travels to the service as a zip archive.

const [LOCAL_HEADER, DIRECTORY_HEADER, DIRECTORY_END] = [0x04034b50, 0x02014b50, 0x06054b50];
const [VERSION, UTF8_NAMES, DEFLATED, YEAR_1980] = [20, 0x800, 8, 0x21];
const [GZIP_HEADER_BYTES, GZIP_TRAILER_BYTES] = [10, 8];

const short = (...values) => new Uint16Array(values);
const long = (...values) => new Uint32Array(values);

/** The archive of these [{path, file}]. */
export async function zip(entries, name) {
  const [members, directory] = [[], []];
  let offset = 0;
  for (const { path, file } of entries) {
    // A gzip stream holds both things that a member needs: the deflated data, and its checksum.
    const gzip = await new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    const data = gzip.slice(GZIP_HEADER_BYTES, -GZIP_TRAILER_BYTES);
    const checksum = gzip.slice(-GZIP_TRAILER_BYTES, -GZIP_TRAILER_BYTES / 2);
    const encoded = new Blob([path]);
    const facts = [
      short(VERSION, UTF8_NAMES, DEFLATED, 0, YEAR_1980),
      checksum,
      long(data.size, file.size),
      short(encoded.size, 0),
    ];
    members.push(new Blob([long(LOCAL_HEADER), ...facts, encoded, data]));
    directory.push(long(DIRECTORY_HEADER), short(VERSION), ...facts, short(0, 0, 0), long(0, offset), encoded);
    offset += members.at(-1).size;
  }
  const listing = new Blob(directory);
  const end = [long(DIRECTORY_END), short(0, 0, entries.length, entries.length), long(listing.size, offset), short(0)];
  return new File([...members, listing, ...end], name);
}
