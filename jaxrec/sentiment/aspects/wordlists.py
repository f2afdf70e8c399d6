"""Model-labelled lists of English words, for what the libraries' lexicons lack or get wrong.

VADER was made for social media and TextBlob's tagger for newspapers: neither knows that "flimsy"
is a complaint. The lists hold words used across kinds of review, and name no kind of product.
"""


def words(text: str) -> frozenset[str]:
    """The words of a text, where an underscore joins the parts of an idiom."""
    return frozenset(word.replace("_", " ") for word in text.split())


PRAISING_ADJECTIVES = words("""
    above_average abundant accessible accommodating accurate addictive adequate adjustable
    affordable ample appealing attentive authentic balanced breathable classy clean comfy compact
    consistent convenient cosy courteous cozy crisp crispy customizable decent delectable dependable
    discreet durable economical effortless enough ergonomic exceptional exquisite extensive fair
    fancy fast favorite favourite first-rate flavorful flexible fluffy fragrant fresh fun functional
    generous gripping handy hearty heavenly heavy-duty heavy_duty high-end high-quality immersive
    impeccable incredible inexpensive informative insightful intimate intuitive inviting juicy
    killer knowledgeable legible light lightweight lively long-lasting luxurious memorable modern
    mouth-watering mouth_watering neat organized out_of_this_world phenomenal plentiful plenty_of
    polished polite portable powerful practical precise professional prompt punctual quick quiet
    readable reasonable refreshing relaxing reliable responsive rich robust rock_solid roomy rugged
    seamless second_to_none secure sharp simple sleek slick slim smooth snappy snug soft solid
    spacious speedy spot_on spotless stable steady stellar straightforward stunning sturdy stylish
    sublime succulent sufficient tasteful tasty tender thorough tidy timely to_die_for top-notch
    top_notch top_of_the_line trendy unbeatable unique unobtrusive user-friendly user_friendly
    versatile vibrant vivid warm well-built well-made well_built well_made worth worthwhile yummy
""")
COMPLAINING_ADJECTIVES = words("""
    abysmal below_average bent bitter bland blurry brittle broken buggy bulky burnt choppy clumsy
    clunky cluttered complicated condescending confusing costly counterintuitive cracked cramped
    crappy crowded cumbersome damaged dated defective dim dingy disorganized drab dry expensive
    faulty filthy finicky flaky flavorless flimsy forgettable fragile glitchy grainy greasy gritty
    harsh heavy inaccurate inattentive incompatible inconsistent inconvenient incorrect inedible
    inept insufficient itchy lacking lackluster laggy late leaky limited loose loud mediocre messy
    misleading missing muddy muffled mushy noisy oily outdated over-priced over_priced overbearing
    overcooked overpriced overrated pretentious pricey pricy rough rubbery rusty salty scratched
    scratchy shabby shoddy skimpy sloppy slow sluggish smelly snobby soggy spotty stained stale
    sticky stiff stingy stuck sub-par subpar tacky tasteless tinny unavailable unbearable
    undercooked underwhelming uneven unhelpful uninspired unreadable unreliable unresponsive
    unstable unusable watery wobbly worn
""")
PRAISING_VERBS = words("""
    adore appreciate enjoy excel impress like love praise rave recommend shine stand_out stands_out
""")
COMPLAINING_VERBS = words("""
    annoy avoid break broke complain crack crash despise die disappoint dislike fail fall_apart
    fall_off falls_apart falls_off fell_apart fell_off freeze froze frustrate go_wrong
    had_to_replace hate ignore irritate lack lag leak malfunction overheat peel quit_working rattle
    regret ruin rust stink stop_working stopped_working stops_working suck wears_out wobble wore_out
""")
PRAISING_NOUNS = words("""
    bargain beauty blessing bonus breeze delight fan_of gem joy must-have perfection pleasure plus
    steal treat winner
""")
COMPLAINING_NOUNS = words("""
    annoyance complaint crap defect difficulty disappointment disaster downside drawback error
    failure flaw garbage glitch gripe hassle headache issue joke junk lack letdown mess nightmare
    pain problem rip-off ripoff rubbish shame trouble waste
""")
# The lexicons give these a polarity that they seldom have in a review.
NEUTRAL_WORDS = words("""
    able absolutely acoustic active actual alive apparent available aware basic black blind capable
    casual certain certainly classic cold common complete completely complex consistently crazy
    critical dark definite definitely desired direct due early easily electric entire exact exactly
    experienced extreme extremely familiar few first fortunately free full general green hard highly
    honestly hopefully hot huge important initially interested just kind latest least less like
    likely little live low luckily lucky main major many mean minor more most mostly much natural
    negative new normal obviously old only open original originally other own particular passive
    past popular positive pretty primary ready real really regular relative right sadly serious
    seriously significant single sorry special spicy straight subtle sure surely surprised
    surprisingly thankfully thick thin thoroughly tight top totally true truly typical unfortunately
    usual whole willing
""")

# "High quality" is praise and "high price" a complaint: these take their sign from the aspect.
MUCH = words("big enormous high huge large long massive wide")
LITTLE = words("little low meager minimal narrow no short skimpy small tiny")
BETTER_WHEN_LESS = words("""
    bill buzz buzzing cost delay fee footprint glare heat hiss hum lag latency line noise price
    pricing queue static time wait weight
""")
BETTER_WHEN_MORE = words("""
    accuracy capacity choice clarity collection coverage durability life list memory output
    performance portion power quality range resolution room selection serving space speed storage
    strength value variety warranty
""")
# Adjectives whose usual polarity turns over for some aspects: a cheap price, but a cheap feel.
_AUDIO = words("audio sound speaker volume")
REVERSING_ASPECTS = {
    "cheap": words("build construction feel finish look material plastic quality sound"),
    "loud": _AUDIO,
    "quiet": _AUDIO,
}
# "Easy to install" judges the installing.
EASE = words("awkward difficult easy hard impossible intuitive quick simple tough tricky fun")

# "Does not fit" is a complaint, though "fits" alone is little praise.
DUTIES = words("charge connect fit function help hold last load respond stay work")
# "It sounds great" judges the sound, where "it arrived well" judges no arrival.
JUDGED_VERBS = words("""
    build built design feel felt fit function handle look operate package perform price ran run
    serve ship smell sound taste work
""")
# Their first word passes no judgement.
COMPOUND_NOUNS = words("fast_food smart_phone soft_drink soft_drinks solid_state sweet_spot")
PHRASAL_VERBS = words("boot_up clean_up put_together set_up start_up")

# Nouns that name no part or quality of anything reviewed.
EMPTY_NOUNS = words("""
    addition advantage alternative amount anybody anyone anything aspect bet bit boyfriend brand
    brother bunch buy chance choice company couple dad daughter day deal device difference end etc
    evening everybody everyone everything example expectation experience fact family father favor
    find folk friend gift girl girlfriend group guy hour husband idea item job kid kind lot lots
    luck machine man matter mine minute model mom moment month mother need news night nobody none
    nothing occasion one ones opinion other others pair part people person piece plenty point
    product purchase purpose reason rest result review reviewer self sense side sister situation
    somebody someone something son sort star stuff surprise thank thing time today ton try type unit
    version way week while wife world year yesterday
""")
# Verbs that mean little without their object.
LIGHT_VERBS = words("""
    came come comes did do does find found get gets go goes got had has have keep keeps make makes
    put say see take takes tell took went
""")
# Fair as the target of one opinion, but too vague to model.
VAGUE_ASPECTS = words("""
    amazon bank beginner boy care change condition item level life money number option order penny
    perform right run set solution state tool work working
""")
# Qualities, as opposed to kinds of thing: "this is a great value" does not name the item.
QUALITIES = words("""
    build color construction design feature feel finish fit location look material performance place
    price quality shape size sound style taste value weight
""")
