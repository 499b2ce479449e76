// On a GPU the workspace is (chips, vectors, slots), and a team of neighbouring work items shares
// each vector. They take its rows or columns in turn, two at a time because noise comes in pairs,
// so every access is coalesced. An item only ever touches the rows or columns that it owns.
// Whatever waits for the team must be reached by the whole work group.

#define SPACE global

typedef struct {
    int size, member;
    int odd;             // 1 if the first row is the second of a pair
    local real *values;  // one for each member
} Team;

// The place of an item that only fills up its work group. It owns nothing.
#define IDLE (1 << 29)

#define TEAM Team team;
#define OWN_PAIRS(index, begin, end) \
    for (int index = (begin) + 2 * v.team.member; index < (end); index += 2 * v.team.size)
#define OWN(index, begin, end)                                            \
    OWN_PAIRS(pair, (begin) - v.team.odd, end)                            \
        _Pragma("unroll") for (int index = pair; index < pair + 2; index++) \
            if (index >= (begin) && index < (end))
#define LEADS (v.team.member == 0)
#define TEAM_WAITS barrier(CLK_GLOBAL_MEM_FENCE)
#define TEAM_SUM(value, wanted) gather(v.team, value, wanted, false)
#define TEAM_PEAK(value, wanted) gather(v.team, value, wanted, true)

// The sum or the peak of a team's values where it is `wanted`, and elsewhere the item's own value.
INLINE real gather(Team team, real value, bool wanted, bool peak)
{
    team.values[get_local_id(0) & (team.size - 1)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (wanted) {
        value = team.values[0];
        for (int member = 1; member < team.size; member++) {
            const real next = team.values[member];
            value = !peak ? value + next : isnan(next) ? next : larger(next, value);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}
