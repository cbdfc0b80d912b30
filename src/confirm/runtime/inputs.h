// Makes the inputs, and later compares what became of them with the reference trial's.

namespace acl {

enum InputStep { FILL, TRANSFER, COMPARE };

struct Maker {
    const Trial& trial;
    Long first, stride;
    Word compared = 0, differing = 0;
    // Whether what follows is a result of the code.
    bool is_result = true;
    // The subscript of an array's first element, in the language of the code.
    Long first_index = 0;

    ACL_METHOD explicit Maker(const Trial& trial) : trial(trial) {
        Position at = position();
        first = (Long)at.blockIdx.x * at.blockDim.x + at.threadIdx.x;
        stride = (Long)at.gridDim.x * at.blockDim.x;
    }
    ACL_METHOD ~Maker() {
        if (compared) fetch_add(&trial.report->compared, compared);
        if (differing) fetch_add(&trial.report->differing, differing);
    }

    template <class T> ACL_METHOD Ptr<T> buffer(Long offset, Long count, int variable, bool folded) const {
        char* begin = trial.arena + offset;
        return {(T*)begin, {begin, begin + count * sizeof(T), variable, 0, false, false, folded}};
    }
    // The buffer that the experiment is about; the device holds `held` elements from `start` on.
    template <class T> ACL_METHOD Ptr<T> subject(Ptr<T> whole, Long start, Long held) const {
        const Settings& settings = trial.settings;
        if (!settings.planted) return whole;
        bool folded = whole.extent.folded && held * (Long)sizeof(T) > FOLD_BYTES;
        char* in_arena = (char*)(whole + (whole.extent.folded ? 0 : start)).at;
        char* begin = settings.placement == IN_ARENA ? in_arena : trial.special;
        bool raw = settings.unchecked;
        bool on_host = settings.placement == ON_HOST;
        Ptr<T> part = {(T*)begin, {begin, begin + held * sizeof(T), whole.extent.variable, 0, on_host, raw, folded}};
        return part + -start;
    }
    // One of the rows that share a buffer.
    template <class T> ACL_METHOD Ptr<T> row(Ptr<T> rows, Long index, Long count) const {
        Ptr<T> row = rows + index * count;
        row.extent.begin = max(row.extent.begin, (char*)row.at);
        row.extent.end = max(row.extent.begin, min(row.extent.end, (char*)(row.at + count)));
        return row;
    }

    // Calls `make(element, index)` for this thread's share of the elements that the device holds.
    template <class T, class F> ACL_METHOD void each(Ptr<T> buffer, F make) {
        Long start = (T*)buffer.extent.begin - buffer.at, end = (T*)buffer.extent.end - buffer.at;
        if (buffer.extent.on_host || trial.step == TRANSFER) return;
        if (buffer.extent.folded) end = start + FOLD_BYTES / sizeof(T);
        for (Long i = start + first; i < end; i += stride) make(buffer.at[i], i);
    }
    template <class T> ACL_METHOD void link(T& place, typename Same<T>::type value) const {
        if (trial.step == FILL) place = value;
    }
    template <class T> ACL_CALLED void set(T& place, typename Same<T>::type value) {
        if (trial.step == FILL) place = value;
        if (trial.step != COMPARE || !is_result) return;
        T expected = *(T*)(trial.reference + ((char*)&place - trial.arena));
        compared += !(place == value && expected == value);
        differing += !agree(place, expected);
    }

    template <class T> ACL_METHOD void integer(T& place, Word seed, Long index, Long lowest, Long highest) {
        Long kind = lowest ? trial.settings.integers : SEEDED;
        if (kind != SEEDED) return set(place, (T)(kind == ONES ? 1 : first_index + index));
        // Counters start at zero, so the first element does.
        if (trial.settings.wide && highest > lowest + 1) lowest = 0, highest = index ? 4 * highest : 0;
        set(place, (T)(lowest + (Long)(mix(seed, index) % (highest - lowest + 1))));
    }
    template <class T> ACL_METHOD T fraction(Word seed, Long index) const {
        float unit = (float)(1 + mix(seed, index) % 255) / 256;
        return trial.settings.wide ? 256 * unit - 96 : unit;
    }
    template <class T> ACL_METHOD void real(T& place, Word seed, Long index) { set(place, fraction<T>(seed, index)); }
    template <class T> ACL_METHOD void real(Complex<T>& place, Word seed, Long index) {
        set(place, {fraction<T>(seed, index), fraction<T>(~seed, index)});
    }

    // The code is given an address, and takes it for a value.
    template <class T> ACL_METHOD void misread(Ptr<T> scalar) const {
        const Word ON_A_HOSTS_STACK = 0x7ffd9c3a5e10;
        if (trial.settings.planted && trial.step == TRANSFER) *scalar.at = same_bits<T>(ON_A_HOSTS_STACK);
    }
    // The code is given an array's address, and takes its elements for a descriptor.
    template <class T, int R> ACL_METHOD void misread(View<T, R>& array) const {
        const Extent& all = array.first.extent;
        if (!trial.settings.planted || trial.step != TRANSFER || all.end - all.begin < 8) return;
        auto word = [&](int at) { return ((Long*)all.begin)[at % ((all.end - all.begin) / 8)]; };
        array.first.at = (T*)(word(0) & ~15ll);
        for (int d = 0; d < R; d++) array.axes[d] = {word(3 * d + 1), word(3 * d + 2), word(3 * d + 3) & ~15ll};
    }

    // What lies at element `index` if the table of these rows' addresses is taken for their data.
    template <class T, int R> ACL_METHOD static T of_table(View<T, R> rows, Long index) {
        Axis table = rows.axes[R - 1];
        Long byte = index * sizeof(T);
        Word entry = byte / 8 < table.count ? rows.first.address() + byte / 8 * table.stride : 0;
        return same_bits<T>(entry >> byte % 8 * 8);
    }
    // Copies a strided source: as one block where the fault is planted, else element by element.
    template <class T, int R> ACL_METHOD void transfer(Ptr<T> to, View<T, R> from, bool from_table) {
        for (Long i = first; i < from.size(); i += stride) {
            T value = !trial.settings.planted ? *from.nth(i).at : from_table ? of_table(from, i) : from.first.at[i];
            if (trial.step == TRANSFER) to.at[i] = value;
            if (trial.step != COMPARE) continue;
            compared++;
            differing += !agree(to.at[i], *(T*)(trial.reference + ((char*)(to.at + i) - trial.arena)));
        }
    }

    // Sums that are taken in another order differ in their last digits.
    template <class T> ACL_METHOD static bool near(T a, T b, T tolerance) {
        return a == b || (a != a && b != b) || abs(a - b) <= tolerance * max((T)1, max(abs(a), abs(b)));
    }
    ACL_METHOD static bool agree(float a, float b) { return near(a, b, 1e-3f); }
    ACL_METHOD static bool agree(Half a, Half b) { return near<float>(a, b, 0.05f); }
    ACL_METHOD static bool agree(double a, double b) { return near(a, b, 1e-9); }
    template <class T> ACL_METHOD static bool agree(Complex<T> a, Complex<T> b) {
        return agree(a.re, b.re) && agree(a.im, b.im);
    }
    template <class T> ACL_METHOD static bool agree(T a, T b) {
        for (unsigned at = 0; at < sizeof(T); at++)
            if (((char*)&a)[at] != ((char*)&b)[at]) return false;
        return true;
    }
};

}  // namespace acl
