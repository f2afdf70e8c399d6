"""Model-labelled lists of Chinese words, for reviews of goods and services in general.

They were written for this project, and take nothing from a published sentiment lexicon.
"""

from jaxrec.sentiment.aspects.notation import labelled, words

PRAISE = words("""
    好 不错 棒 棒棒 赞 点赞 点个赞 好评 五星 满分 给力 优秀 出色 完美 一流 上乘 优良 优质 良好 佳
    极佳 绝佳 理想 惊艳 惊喜 厉害 强大 牛 杠杠 可以 还行 还好 ok nice good 没得说 没话说 无可挑剔
    有保障 有保证 放心 安心 省心 靠谱 可靠 值 值得 超值 划算 合算 实惠 优惠 便宜 公道 合理 亲民 良心
    合适 适合 适中 适宜 正好 刚好 刚刚好 合身 快 快速 迅速 神速 飞快 快捷 及时 准时 高效 方便 便利
    便捷 省事 简便 好用 实用 耐用 易用 顺手 流畅 顺畅 顺滑 灵敏 灵活 稳定 稳 稳固 结实 牢固 坚固
    扎实 厚实 严实 严密 完好 完整 齐全 周全 全面 丰富 丰盛 充足 足 十足 够用 实在 精致 精美 精细
    精良 细致 细腻 细心 用心 仔细 认真 负责 专业 耐心 热情 热心 周到 贴心 体贴 亲切 友好 友善 礼貌
    和蔼 到位 辛苦 好看 漂亮 美观 美 美丽 唯美 优美 大方 大气 高档 高端 高级 高大上 上档次 时尚 洋气
    可爱 帅 酷 炫酷 新颖 独特 别致 简洁 简约 小巧 轻巧 轻便 轻薄 轻盈 便携 清晰 清楚 逼真 鲜艳 艳丽
    明亮 正 自然 均匀 舒服 舒适 柔软 柔和 柔滑 光滑 丝滑 透气 保暖 暖和 温和 清爽 清新 滋润 水润
    服帖 持久 干净 整洁 安静 宽敞 温馨 优雅 幽静 安全 健康 环保 省电 省油 节能 准确 精准 准 有效
    显著 好吃 好喝 美味 可口 鲜美 鲜 鲜嫩 嫩 酥脆 脆 爽口 入味 新鲜 正宗 地道 香 好闻 清香 淡淡 淡雅
    甜美 好听 悦耳 震撼 精彩 生动 有趣 好玩 感人 经典 易懂 通俗易懂 引人入胜 人性化 愉快 有质感 四星
    五分 近 敞亮 饱满 紧凑 经济
""")
COMPLAINTS = words("""
    差 差劲 差评 烂 糟 糟糕 垃圾 坑 坑人 坑爹 次 劣质 低劣 廉价 山寨 假 失望 无语 不满 后悔 恶心
    不行 不佳 欠佳 不怎么样 不咋地 不咋样 不敢恭维 有待改进 有待提高 堪忧 离谱 鸡肋 问题 毛病 瑕疵
    缺陷 故障 不足 贵 昂贵 涨 虚高 慢 缓慢 龟速 迟 迟钝 拖拉 延误 卡 卡顿 死机 闪退 失灵 发烫 发热
    烫 麻烦 繁琐 复杂 费劲 费力 不便 难 困难 难用 坏 破 破损 损坏 裂 开裂 断 碎 漏 变形 生锈 掉色
    褪色 掉漆 起球 缩水 开线 脱落 松动 压扁 过期 变质 发霉 简陋 粗糙 毛糙 单薄 随便 敷衍 马虎 冷淡
    冷漠 恶劣 傲慢 粗鲁 不耐烦 爱理不理 丑 难看 土 老气 旧 陈旧 老旧 破旧 过时 笨重 模糊 暗 昏暗
    刺眼 失真 难受 不适 硬 扎人 闷 油腻 腻 黏 粘腻 干 干燥 紧绷 刺激 刺鼻 难闻 臭 怪 奇怪 怪怪 脏 乱
    脏乱 混乱 吵 嘈杂 刺耳 拥挤 挤 狭小 狭窄 潮湿 偏僻 费电 费油 难吃 难喝 咸 腥 寡淡 稀 单一 单调
    无聊 枯燥 乏味 啰嗦 空洞 难听 不符 严重 弱 松 拖沓 远 浪费 欠缺 缺 寒酸 别扭 反人类 生硬 俗
""")
# These judge only after a degree word or a negation: 很卡 is "sluggish", but 卡 is a card.
ONLY_WITH_DEGREE = words("正 卡 次 牛 土 闷 挤 涨 值 干 香 准")
# These can also stand before what they judge.
PRAISING_VERBS = words("喜欢 喜爱 大爱 满意 推荐 感谢 谢谢 表扬 佩服")
COMPLAINING_VERBS = words("讨厌 受不了 吐槽 投诉")

# A high quality is praise and a high price a complaint: these take their sign from the aspect.
MANY = words("多 很多 好多 不少")
FEW = words("少")
MUCH = MANY | words("大 高 长 厚 重 浓 浓郁 强 久 宽 明显")
LITTLE = FEW | words("小 低 短 薄 轻 淡 窄")
# An aspect matches by its ending, and the longest ending decides.
BETTER_WHEN = labelled(
    {
        "more": """量 度 性 力 率 感 性价比 效果 性能 配置 档次 水平 品质 颜值 像素 内存 屏幕 空间
            房间 面积 续航 待机 待机时间 续航时间 寿命 保质期 种类 品种 选择 功能 折扣 优惠 活动
            赠品 礼品 信号 评价 素质""",
        "less": """价 价格 价钱 价位 费 费用 成本 重量 噪音 噪声 杂音 延迟 耗电 耗电量 功耗 油耗
            色差 误差 难度 味 味道 广告 灰尘 蚊子 错别字 等待时间 温度 热量 缺点 油 刺 痘 斑
            虫 bug""",
    }
)
# Here speed is a fault.
WORSE_WHEN_FAST = ("耗电", "掉电", "耗电量", "磨损", "消耗")
# Merely to get one of these is praise, and to lack one of the others a complaint.
PERKS = words("赠品 礼品 小礼品 礼物 小样 活动 优惠券 折扣 促销")
NECESSITIES = PERKS | words("说明书 发票 包装 包装盒 配件 保修 售后 信号 热水 电梯 窗户 空调 wifi")
NUISANCES = words("异味 噪音 噪声 杂音 色差 延迟 划痕 线头 错别字")

# These turn the word before them into the name of a quality: 清洁 (clean) and 能力 (ability).
FACETS = words("效果 能力 功能 性能 程度 情况 方面 表现 体验 速度 时间 力度 度 性 力 感")
# Each aspect, by the words that stand for it.
SYNONYMS = labelled(
    {
        "价格": "价 价钱 价位 售价 房价 定价 收费 费用 活动价 活动价格",
        "质量": "品质",
        "物流": "快递 配送 送货 运送 送餐 到货 快递员 配送员 快递小哥 快递公司 小哥 骑手",
        "发货": "出货",
        "服务": """服务态度 态度 客服 客服态度 服务员 店员 前台 工作人员 服务人员 卖家 商家 店家
            老板 服务生 员工""",
        "售后": "售后服务 保修",
        "包装": "外包装 包装盒 包装袋",
        "外观": "外形 外表 颜值 样子 造型",
        "款式": "样式 版型",
        "颜色": "色彩 色泽 配色 色号",
        "做工": "工艺 手工",
        "材质": "材料 用料 面料 布料 料子 质地",
        "尺寸": "大小 尺码 码数 尺寸大小",
        "分量": "份量 量",
        "味道": "味 口味 滋味",
        "气味": "香味 香气",
        "音质": "音效 音色",
        "屏幕": "屏 显示屏",
        "房间": "客房",
        "卫生间": "洗手间 浴室 厕所",
        "续航": "待机 续航时间 待机时间",
        "噪音": "噪声 杂音",
        "环境": "氛围 气氛",
        "位置": "地理位置 地段 地点",
        "设施": "设备",
        "赠品": "礼品 小礼品 礼物 小样",
        "活动": "促销 折扣 优惠活动 优惠券",
        "情节": "剧情 故事 故事情节",
        "说明书": "说明",
    }
)
# Aspects wherever they occur, though the segmenter takes many of them for verbs or adjectives.
ASPECTS = frozenset([*SYNONYMS, *SYNONYMS.values()]) | words("""
    性价比 设计 安装 操作 运行 显示 拍照 充电 散热 隔音 装修 卫生 交通 停车 上菜 印刷 翻译 排版 内容
    口感 手感 耗电 掉电 保质期 生产日期 早餐 房间 电池 信号 系统 日期 吸收 清洁
""")

# Nouns that name no part or quality of anything reviewed.
EMPTY_NOUNS = words("""
    时 小时 标准 生活 工作 运气 印象 经历 影响 想象 习惯 基本 优点 缺点 方法 名字 水平 条件 世界 星
    东西 东东 宝贝 产品 商品 货 物品 正品 牌子 品牌 店 店铺 实体店 专柜 网上 地方 总体 整体 总的来说
    其他 方面 各方面 效果 时间 天气 心情 结果 情况 程度 原因 事 事情 话 钱 评价 评论 图片 照片 描述
    购物 网购 体验 选择 朋友 同事 同学 家人 家里人 老婆 老公 媳妇 妈妈 老妈 爸爸 老爸 父母 孩子 小孩
    宝宝 儿子 女儿 姐姐 妹妹 哥哥 弟弟 闺蜜 女朋友 男朋友 女友 男友 老人 人 个人 本人 客人 顾客 客户
    美女 帅哥 妹子 大家 别人 阿姨 大姐 大哥 姑娘 小姐 亲 脸 手 脚 皮肤 身体
""")
ENDINGS_OF_PEOPLE = tuple(words("员 师傅 人 者 哥 姐 妹 妈 爸 友 先生 学生 孩子"))
COMMON_VERBS = words("""
    买 购买 回购 下单 入手 收到 用 使用 试 试试 试用 看 看到 看见 听 说 夸 带 购物 来 去 到 吃 喝 穿
    住 拿 打开 想 让 知道 发现 支持 信赖 光顾 继续 开始 需要 追评
""")
