"""Model-labelled lists of English words, for what the libraries' lexicons lack or get wrong.

VADER was made for social media and TextBlob's tagger for newspapers: neither knows that "flimsy"
is a complaint. The lists hold words used across kinds of review, and name no kind of product.
"""

from jaxrec.sentiment.aspects.notation import labelled, words

PRAISING_ADJECTIVES = words("""
    above_average abundant accessible accommodating accurate addictive adequate adjustable
    affordable airy alright ample appealing appetizing aromatic artful attentive authentic balanced
    beefy blazing breathable bustling buttery charming classy clean comfy commendable compact
    competitive complimentary consistent convenient cordial correct cosy courteous cozy creamy crisp
    crispy crunchy cushy customizable decadent decent delectable delish dependable discreet diverse
    dreamy durable eclectic economical effortless elegant engaging enough enticing ergonomic
    essential exceptional exemplary exquisite extensive fab fair fancy fast favorite favourite
    filling first-class first-rate flavorful flavourful flexible fluffy fragrant fresh fun
    functional funky generous gripping handy hassle-free hearty heavenly heavy-duty heavy_duty
    high-end high-quality hip homemade homey hospitable hygienic immaculate immersive impeccable
    incredible indestructible inexpensive informative insightful intimate intuitive invaluable
    inviting juicy killer knowledgeable lavish legible leisurely light lightning-fast lightweight
    lively long-lasting luscious lush luxurious memorable meticulous modern moist mouth-watering
    mouth_watering mouthwatering neat nimble noiseless nourishing organized out_of_this_world
    painless personable phenomenal plentiful plenty plenty_of plush polished polite portable
    powerful practical precise premium prime pristine professional prompt punchy punctual quaint
    quick quiet readable reasonable refined refreshing relaxing reliable resilient responsive rich
    robust rock_solid roomy rugged satisfactory savory scenic seamless second_to_none secure serene
    sharp shiny silky simple skillful sleek slick slim smooth snappy snug soft solid spacious speedy
    spot_on spotless stable state-of-the-art steady stellar straightforward streamlined stunning
    sturdy stylish sublime substantial succulent sufficient sumptuous supple swift tasteful tasty
    tender thorough tidy timely to_die_for top-notch top-rate top_notch top_of_the_line tranquil
    trendy trouble-free unbeatable unbreakable unforgettable unique unlimited unmatched unobtrusive
    unparalleled unpretentious unrivaled upbeat upscale user-friendly user_friendly versatile
    vibrant vivid warm welcoming well-built well-made well_built well_made wholesome workable
    world-class worth worthwhile yummy zesty zippy
""")
COMPLAINING_ADJECTIVES = words("""
    abrasive abysmal aloof antiquated arrogant below_average bent bitter bland bloated blurry
    brittle broken brusque buggy bulky burnt chintzy choppy cloying clumsy clunky cluttered
    complicated condescending confusing convoluted corrupted costly counterintuitive cracked cramped
    crappy creaky crowded crummy cumbersome curt damaged dated dead deafening defective dilapidated
    dim dingy dismissive disorganized dodgy drab dry erratic exorbitant expensive extortionate
    faulty fiddly filthy finicky flaky flavorless flimsy forgettable fragile frayed frozen fussy
    garbled glitchy grainy greasy gritty grubby grumpy harsh heavy hideous hollow illegible
    impractical inaccurate inattentive incompatible incomplete inconsistent inconvenient incorrect
    indifferent inedible ineffective inefficient inept inexperienced inoperable insufficient
    intermittent intrusive itchy jerky lacking lackluster laggy late leaky limited limp loose loud
    lukewarm mediocre messy misleading missing moldy muddy muffled mushy musty noisy non-existent
    nonexistent obsolete oily outdated over-priced over-rated over_priced overbearing overcooked
    overdone overhyped overpowering overpriced overrated paltry patchy pixelated predictable
    pretentious pricey pricy rancid repetitive rickety rough rubbery run-down rundown rushed rusty
    salty scant scarce scratched scratchy scuffed second-rate shabby shoddy sketchy skimpy slimy
    slippery sloppy slow sluggish smelly snobby snooty snotty soggy soupy sparse spotty squeaky
    stained stale sticky stiff stingy stuck stuffy sub-par subpar substandard surly tacky tarnished
    tasteless tedious temperamental tepid tinny unavailable unbearable undercooked underdone
    underpowered understaffed underwhelming uneven unfriendly unhelpful unimpressive uninspired
    unnatural unprofessional unreadable unreliable unremarkable unresponsive unsanitary
    unsatisfactory unseasoned unsightly unstable unsteady unusable unwieldy warped washed-out watery
    wilted wobbly wonky worn
""")
JUDGING_ADJECTIVES = PRAISING_ADJECTIVES | COMPLAINING_ADJECTIVES
PRAISING_VERBS = words("""
    adore appreciate blown_away check_out enjoy exceed excel fell_in_love impress like love must_try
    praise prefer rave recommend satisfy shine stand_out stands_out
""")
COMPLAINING_VERBS = words("""
    annoy avoid be_replaced been_replaced break broke burned_out came_off comes_off complain
    conked_out corrode crack crash creak despise deteriorate die disappoint dislike fail fall_apart
    fall_off falls_apart falls_off fell_apart fell_off flicker fray freeze froze frustrate gave_out
    go_wrong had_to_replace hate ignore irritate lack lag leak locked_up locks_up malfunction
    overheat peel quit_working rattle refuse regret ruin rust shatter skip squeak stall stink
    stop_working stopped_working stops_working stutter suck underwhelm wears_out went_bad went_out
    wobble wore_out
""")
PRAISING_NOUNS = words("""
    bargain benefit blessing bonus breeze delight ease_of fan_of favorites gem highlight joy
    must-have perfection pleasure plus standout steal treat winner
""")
COMPLAINING_NOUNS = words("""
    annoyance bummer complaint crap defect difficulty disappointment disaster downfall downside
    drawback dud error failure fault flaw garbage glitch gripe hassle headache hiccup inconvenience
    issue joke junk lack letdown mess nightmare nuisance pain problem rip-off ripoff rubbish shame
    shortcoming trouble waste weakness
""")
# The lexicons give these a polarity that they seldom have in a review.
NEUTRAL_WORDS = words("""
    able absolutely acoustic active actual alive apparent available average aware basic black blind
    capable casual certain certainly classic cold common complete completely complex consistently
    crazy critical dark definite definitely desired direct due early easily edgy electric entire
    exact exactly experienced extreme extremely familiar famous few first fortunately free full
    general green hard highly honestly hopefully hot huge important initial initially interested
    just kind latest least less like likely little live low luckily lucky main major many mean minor
    more most mostly much natural negative new normal notorious obviously old only open original
    originally other own particular passive past popular positive pretty primary ready real really
    regular relative right sadly secret serious seriously significant simply single sorry special
    spicy standard straight subtle sure surely surprised surprisingly thankfully thick thin
    thoroughly tight top totally true truly typical unfortunately usual whole willing young
""")

# "High quality" is praise and "high price" a complaint: these take their sign from the aspect.
MUCH = words("a_lot_of big enormous high huge large long lots_of massive tons_of vast wide")
LITTLE = words("few less little low meager minimal narrow no short skimpy small tiny")
BETTER_WHEN_LESS = words("""
    bill buzz buzzing cost delay fee footprint glare heat hiss hum lag latency line noise price
    pricing queue static time wait weight
""")
BETTER_WHEN_MORE = words("""
    accuracy capacity choice clarity collection coverage display durability life list memory menu
    output performance portion power quality range resolution room screen selection serving space
    speed storage strength value variety warranty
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
EFFORT = words("difficult easier easy hard harder impossible")

# "Does not fit" is a complaint, though "fits" alone is little praise.
DUTIES = words("""
    charge connect fit function help hold hold_up keep_up last load open respond stay work
""")
# "It sounds great" judges the sound, where "it arrived well" judges no arrival.
JUDGED_VERBS = words("""
    boot_up boots_up build built charge design feel felt fit function handle look operate package
    perform price ran run seat serve ship smell sound taste work
""")
# Their first word passes no judgement.
COMPOUND_NOUNS = words("""
    dim_sum fast_food happy_hour heavy_metal main_course main_courses smart_phone soft_drink
    soft_drinks solid_state sweet_spot
""")
PHRASAL_VERBS = words("boot_up boots_up clean_up come_with fine_tune put_together set_up start_up")

# Only their service is an aspect, and `SYNONYMS` sends those who serve to it.
PEOPLE = words("""
    adult anybody anyone aunt baby beginner boss boy boyfriend bride brother buddy buyer child
    children client colleague couple cousin customer dad daughter dude everybody everyone expert
    family father fellow folk friend gal geek gentleman girl girlfriend grandchild granddaughter
    grandma grandson guest guy husband kid lady lover man men mom mother neighbor nephew newbie
    niece nobody novice parent partner patron people person player pro professional pros reader
    reviewer shopper sister somebody someone son student teacher teen teenager toddler uncle user
    visitor wife woman women
""")
# Nouns that name no part or quality of anything reviewed.
EMPTY_NOUNS = PEOPLE - words("player pro pros reader") | words("""
    addition advantage alternative amount anything aspect bet bit brand bunch buy chance choice
    combination company day deal device difference end etc evening everything everytime example
    expectation experience fact favor find gift group hour idea item job kind lot lots luck machine
    matter mine minute model moment month name need news night none nothing occasion one ones
    opinion other others pair part penny piece plenty point product purchase purpose read reason
    rest result review self sense side situation something sort star stuff surprise thank thing time
    today ton town try type unit version way week weekend while world year yesterday
""")
# Verbs that mean little without their object.
LIGHT_VERBS = words("""
    came come comes did do does find found get gets go goes got had has have keep keeps make makes
    put say see take takes tell took went
""")
# In no form are these an aspect, though some are nouns too: "going", "tries".
COMMON_VERBS = words("""
    add ask be begin believe bring buy call change consider eat getting give hear help hold know
    learn leave let live love move need order pay play putting run running seem show sitting spend
    start stay stop talk tell think try turn understand visit walk want work
""")
# Fair as the target of one opinion, but too vague to model, or the name of any item at all.
VAGUE_ASPECTS = words("""
    ability amazon area bang bank buck business cafe care cause city comparison con concept
    condition dollar effort equipment establishment exception gear habit hotel improvement
    investment joint level life money number option place restaurant right set shop solution spot
    state store tool touch trip
""")
# Qualities, as opposed to kinds of thing: "this is a great value" does not name the item.
QUALITIES = words("""
    build color construction design feature feel finish fit flavor location look material
    performance price quality shape size sound style taste texture value weight
""")
# "The sound quality" is the sound.
FACETS = words("level quality")
# Each aspect, by the words that stand for it. A verb stands for the quality that it speaks of.
SYNONYMS = labelled(
    {
        "adjustment": "adjust adjustability adjusting",
        "appearance": "aesthetic look looked looking styling",
        "assembly": "assemble assembling put_together",
        "atmosphere": "ambiance ambience vibe",
        "build quality": "build built construction craftsmanship workmanship",
        "cable": "cord",
        "decor": "decoration",
        "design": "designed",
        "durability": "hold_up longevity sturdiness",
        "ease of use": "operate operation usability usage use using",
        "feel": "feeling felt",
        "fit": "fitted",
        "installation": "install installing",
        "instructions": "direction documentation manual",
        "microphone": "mic",
        "packaging": "package packaged packing",
        "performance": "perform performed performing",
        "picture": "image",
        "plot": "story storyline",
        "portions": "serving portion_size",
        "price": "cost priced pricing price_point price_range price_tag",
        "readability": "legibility read",
        "screen": "display",
        "selection": "assortment variety",
        "service": "customer_service serve served",
        "setup": "setting_up",
        "shipping": "delivery ship shipment shipped",
        "size": "sized sizing",
        "smell": "aroma fragrance odor scent smelled",
        "sound": "audio sounded sounding",
        "staff": """associate bartender cashier clerk crew employee host hostess manager owner
            personnel receptionist salesman salesperson server waiter waitress waitstaff worker""",
        "support": "customer_support tech_support technical_support",
        "taste": "flavor tasted",
        "wait": "waiting wait_time",
        "warranty": "guarantee",
    }
)
# Reviews point at these ("at this price", "my room") without meaning the item.
NEVER_THE_ITEM = (
    QUALITIES
    | BETTER_WHEN_LESS
    | BETTER_WHEN_MORE
    | words("""
    bed delivery dish drink food meal package plot seat server service setup story table use waiter
    waitress work
""")
)
