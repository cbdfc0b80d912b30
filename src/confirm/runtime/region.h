// Compute regions on blocks and threads: a gang or team is a block, and its first lane runs what is not in a loop.

namespace acl {

enum Spread { OVER_GRID, OVER_GANGS, OVER_LEADERS, OVER_LANES, OVER_TEAM, IN_TURN };

ACL_FN void enter_region(Thread& t) {
    t.levels[0] = {mix(0, t.trial.step), t.gang(), GANGS, 0};
    t.depth = 1, t.team_number = t.gang(), t.team_count = t.gangs();
}

// Evaluates `compute` in the first lane, and hands the result to all lanes.
template <class F> ACL_FN auto from_leader(Thread& t, F compute) -> decltype(compute()) {
    auto* slot = (decltype(compute())*)t.shared;
    static_assert(sizeof(*slot) <= 512, "too large to hand over");
    if (t.leads()) *slot = compute();
    vote(true);
    auto value = *slot;
    vote(true);
    return value;
}

// The values of one loop index. A sampled run keeps only the first and the last few.
struct Range {
    Long first, step, all, kept;
    ACL_METHOD Long at(Long trip) const { return first + step * (trip < kept / 2 ? trip : all - kept + trip); }
};

ACL_CALLED Range range(Thread& t, Long first, Long last, Long step, Long sample) {
    Long all = trips(first, last, step);
    if (!t.trial.settings.sampled || all <= sample) return {first, step, all, all};
    write(&t.trial.report->sampled, 1ull, 0);
    return {first, step, all, sample};
}

// This thread's share of a parallel loop, or of N collapsed ones.
template <int N> struct Parallel {
    Thread& t;
    Range ranges[N];
    Long trip, stride = 1, total = 1, index[N];

    template <class... R>
    ACL_CALLED Parallel(Thread& t, Spread spread, int site, R... given) : t(t), ranges{given...} {
        for (Range& each : ranges) total = total > OPEN_END / max(each.kept, 1ll) ? OPEN_END : total * each.kept;
        Long thread = t.gang() * t.lanes() + t.lane(), first = 0;
        Word run = mix(spread <= OVER_LEADERS ? OVER_GANGS : spread, t.trial.step);
        if (spread == OVER_GRID) first = thread, stride = t.gangs() * t.lanes(), run = mix(run, ++t.gang_loops);
        bool by_gang = spread == OVER_GANGS || spread == OVER_LEADERS;
        if (by_gang) first = t.gang(), stride = t.gangs(), run = mix(run, ++t.gang_loops);
        if (spread == OVER_LEADERS && !t.leads()) first = total;
        if (spread == OVER_LANES) first = t.lane(), stride = t.lanes(), run = mix(mix(run, t.gang()), ++t.lane_loops);
        if (spread == IN_TURN) run = mix(mix(run, thread), ++t.serial_loops);
        if (spread == OVER_TEAM) first = t.lane(), stride = t.team_size, run = mix(t.levels[t.team_level].run, site);
        trip = first - stride;
        bool has_threads = spread == OVER_GRID || spread == OVER_LANES;
        if (t.depth < MOST_LEVELS) t.levels[t.depth] = {run, 0, site, 0, by_gang || spread == OVER_TEAM, has_threads};
        t.depth++;
    }
    ACL_METHOD ~Parallel() { t.depth--; }

    ACL_CALLED bool next() {
        if ((trip += stride) >= total || !t.step()) return false;
        const int bits = 51 / N;
        Long left = t.trial.settings.order == BACKWARDS ? total - 1 - trip : trip, who = 0;
        for (int d = N - 1; d >= 0; left /= ranges[d--].kept) {
            index[d] = ranges[d].at(left % ranges[d].kept);
            who = who << bits | (index[d] & ((1ll << bits) - 1));
        }
        if (t.depth <= MOST_LEVELS) t.levels[t.depth - 1].who = who;
        return true;
    }
};

// The threads of an OpenMP `parallel` construct. It may get fewer than it asks for.
struct Team {
    Thread& t;
    ACL_CALLED Team(Thread& t, int site, Long wanted) : t(t) {
        t.team_size = max(min(wanted, t.lanes()), 1ll), t.team_level = min(t.depth, MOST_LEVELS - 1);
        Word run = mix(mix(mix(OVER_LANES, t.trial.step), t.gang()), ++t.lane_loops);
        t.levels[t.team_level] = {run, t.lane(), site};
        t.depth++;
    }
    // Lanes that are done, or that are not in the team, pass the others' barriers with them.
    ACL_CALLED ~Team() {
        while (vote(false)) {}
        t.depth--, t.team_size = 0;
    }
};

ACL_CALLED void team_barrier(Thread& t) {
    if (!t.team_size) return;
    vote(true);
    t.levels[t.team_level].run = mix(t.levels[t.team_level].run, 1);
}

ACL_FN bool has_threads(Thread& t) {
    bool found = false;
    for (int level = 1; level < min(t.depth, MOST_LEVELS); level++) found |= t.levels[level].has_threads;
    return found;
}
ACL_FN int thread_number(Thread& t) { return t.team_size || has_threads(t) ? t.lane() : 0; }
ACL_FN int team_size(Thread& t) { return t.team_size ? t.team_size : has_threads(t) ? t.lanes() : 1; }

// Each gang has a table of locks.
ACL_FN void make_locks(Thread& t) {
    t.locks = from_leader(t, [&] { return t.scratch<Word>(16).at; });
}
ACL_CALLED void lock(Thread& t, int number) {
    while (t.locks && compare_and_swap(t.locks + number, 0ull, 1ull) && t.step()) let_others_run();
    fence();
    t.locks_held++;
}
ACL_CALLED void unlock(Thread& t, int number) {
    t.locks_held--;
    fence();
    if (t.locks) exchange(t.locks + number, 0ull);
}

// Adds a private copy of a reduction variable into the original.
template <class T, class F> ACL_FN void combine(Thread& t, Ptr<T> total, Ptr<T> part, Long count, int site, F op) {
    for (Long i = 0; i < count && t.step(); i++) {
        // To the iterations of an enclosing loop, the end of this one is a plain write.
        int own = t.team_size && t.team_level == t.depth - 2 ? 2 : 1;
        if ((t.depth -= own) > 1) t.admit((char*)(total + i).at, total.extent, sizeof(T), alignof(T), WRITE, site);
        t.depth += own;
        T value = t.load(part + i, NO_SITE);
        t.atomic(total + i, NO_SITE, [&](T old) { return op(old, value); });
    }
}

template <class T> ACL_FN Ptr<T> filled(Thread& t, Ptr<T> first, Long count, typename Same<T>::type value) {
    for (Long i = 0; i < count && t.step(); i++) t.store(first + i, value, NO_SITE);
    return first;
}

}  // namespace acl
